title: Heart failure, a year before its diagnosis
description: >
  After Chen et al. (2019). A nested case-control study in primary care, whose models are then
  validated and recalibrated in an unmatched cohort.

concepts:
  heart_failure:
    codes:
      ICD9CM: ["398.91", "402.01", "402.11", "402.91", "404.01", "404.03", "404.11", "404.13", "404.91",
               "404.93", "428.0", "428.1", "428.20", "428.21", "428.22", "428.23", "428.30", "428.31",
               "428.32", "428.33", "428.40", "428.41", "428.42", "428.43", "428.9"]
      ICD10CM: [I50*, I09.81, I11.0, I13.0, I13.2]
      SNOMED: ["84114007", "42343007", "88805009"]
  visit:  # office and telephone encounters; `encounter` is the code of one whose type is unknown
    label: office or telephone visit
    domain: encounter
    codes: ["office*", "*phone*", "outpatient*", "ambulatory*", encounter]
  respiration_rate: {label: Respiratory rate, codes: {LOINC: [9279-1]}}
  smoking: {label: Smoking, codes: {LOINC: [72166-2], local: [smoking]}}

case_control:
  outcome: heart_failure
  confirm: {dates: 3, within: 365 days}
  age: {from: 40, to: 84}
  encounters: visit
  washout: 547 days
  controls:
    per_case: 10
    same: [sex, clinic]
    within: {birth_date: 5 years, first_encounter: 365 days}
    active_within: 90 days
    outcome_free: 182 days
  eligibility:
    - {has: visit, dates: 5, within: 730 days}

windows:
  - {observation: 730 days, gap: [365 days, 3 months, 6 months, 18 months, 24 months]}
  - {observation: [3 months, 6 months, 12 months, 18 months, 30 months, 36 months], gap: 365 days}
reference_window: obs730d-gap365d

features:
  attributes: [race, ethnicity, marital_status]
  sources:
    - {domain: diagnosis, group: true, summaries: flag}
    - {domain: medication, group: true, summaries: flag}
    - {concept: pulse, summaries: level, family: vitals}
    - {concept: systolic, summaries: level, family: vitals}
    - {concept: diastolic, summaries: level, family: vitals}
    - {concept: bmi, summaries: level, family: vitals}
    - {concept: respiration_rate, summaries: level, levels: [12, 20], family: vitals}
    - {domain: social, summaries: category}
    - {concept: smoking, summaries: missing, family: social}

models:
  - baseline
  - {model: logistic, select: 200, settings: {penalty: l1}}
  - {model: random_forest, select: 200}
  - lightgbm
  - {model: gru, repeats: 1}

validation: {folds: 10, repeats: 20}

experiments:
  domains:
    domains:
      - [demographics]
      - [vitals]
      - [diagnosis]
      - [medication]
      - [social]
      - [demographics, vitals]
      - [demographics, vitals, diagnosis]
      - [demographics, vitals, diagnosis, medication]
      - [demographics, vitals, diagnosis, medication, social]
  density:
    density: [1, 5, 10, 15, 20, 25, 30]
    select: [200, all]
  training_size:
    training_share: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    select: [200, all]
  training_size_by_domain:
    training_share: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
    domains: [[vitals], [medication]]

profiles:
  quick:
    windows: [obs730d-gap365d, obs730d-gap2y, obs6mo-gap365d]
    folds: 2
    repeats: 1
    epochs: 8
    experiment_points: 3
    experiment_splits: 1
