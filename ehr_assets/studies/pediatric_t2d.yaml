title: Type-2 diabetes in adolescence, from childhood BMI
description: >
  After Javidi et al. (2022). From a child's smoothed BMI over a range of ages, will type-2 diabetes
  begin between the 13th and the 19th birthday?

concepts:
  type_1_code:
    codes: {ICD9CM: [250.x1, 250.x3], ICD10CM: [E10*], SNOMED: ["46635009"]}
  type_2_code:
    codes: {ICD9CM: [250.x0, 250.x2], ICD10CM: [E11*], SNOMED: ["44054006"]}
    except: {ICD9CM: ["250.10", "250.12"], ICD10CM: [E11.1*]}
  type_1_drug:  # prescriptions mostly carry product codes, so the ingredient's name counts too
    domain: medication
    codes:
      RxNorm: ["5856", "139825", "274783", "86009", "314684", "51428", "352385", "400008", "139953"]
    names: [insulin, pramlintide]
  type_2_drug:
    domain: medication
    codes:
      RxNorm: ["173", "10633", "2404", "4821", "217360", "4815", "25789", "73044", "274332", "6809",
               "84108", "33738", "72610", "16681", "30009", "593411", "60548"]
    names: [acetohexamide, tolazamide, chlorpropamide, glipizide, glyburide, glimepiride, repaglinide,
            nateglinide, metformin, rosiglitazone, pioglitazone, troglitazone, acarbose, miglitol,
            sitagliptin, exenatide]
  high_fasting_glucose: {measure: fasting_glucose, at_least: 125}
  high_glucose: {measure: glucose, at_least: 200}
  high_hba1c: {measure: hba1c, at_least: 6.5}
  child_bmi: {label: BMI, derived: bmi}
  # Further outcomes: name one under `outcome` and `free_of` in a copy of this file.
  prediabetes:
    codes: {ICD9CM: ["790.21", "790.22", "790.29"], ICD10CM: [R73.01, R73.02, R73.03, R73.09]}
  metabolic_syndrome:
    codes: {ICD9CM: ["277.7"], ICD10CM: [E88.81, E88.810]}

phenotypes:
  abnormal_result:
    any: [high_fasting_glucose, high_glucose, high_hba1c]
  type_2_diabetes:  # eMERGE's five paths
    none: [type_1_code]
    any:
      - all: [type_2_code]
        before: [type_2_drug, type_1_drug]
      - all: [type_2_code, type_2_drug]
        none: [type_1_drug]
      - all: [type_2_code, abnormal_result]
        none: [type_1_drug, type_2_drug]
      - all: [type_2_drug, abnormal_result]
        none: [type_2_code]
      - all: [{concept: type_2_code, dates: 2}, type_1_drug]
        none: [type_2_drug]

cohort:
  index: {age: 13}
  eligibility:  # add `- lacks: growth_outlier` to drop, as the paper did, a child with any implausible record
    - covers: child_bmi
    - lacks: type_2_diabetes
    - lacks: type_1_code
  outcome: type_2_diabetes
  until_age: 19
  unless: type_1_code
  follow_up:
    free_of: [type_2_diabetes, type_1_code]
    needs: encounter
    from_age: 18

windows:
  ages: {from: 2, to: 12}
  until: 150 months

features:
  main_measure: child_bmi
  sources: [child_bmi]
  smooth: [height, weight]
  series: {measures: [child_bmi], step: year of age, interpolate: true}

models:
  - baseline
  - {model: lightgbm, input: series}
  - {model: tsf_cnn, tune: true}

validation: {hold_out: 0.3, folds: 10}

profiles:
  quick: {windows: [age02-04, age03-12, age05-12, age10-12], folds: 2, tune: false}
