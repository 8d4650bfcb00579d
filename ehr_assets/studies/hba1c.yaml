title: Poor glycaemic control within a year
description: >
  After Kurasawa et al. (2024). At each HbA1c test of a patient with type-2 diabetes, will any
  result in the next year reach 8.0%?

concepts:
  type_2_diabetes:
    label: type-2 diabetes
    codes:
      ICD9CM: [250.x0, 250.x2]
      ICD10CM: [E11*]
      SNOMED: ["44054006"]
    except:  # ketoacidosis, which points to type 1
      ICD9CM: ["250.10", "250.12"]
      ICD10CM: [E11.1*]
  poor_control:
    label: HbA1c of 8.0% or more
    measure: hba1c
    at_least: 8.0

cohort:
  index: {each: hba1c}
  eligibility:
    - has: type_2_diabetes
    - {has: hba1c, within: 365 days, before: 1 day}  # a result on an earlier day
  outcome: poor_control
  horizon: 365 days
  follow_up: {needs: hba1c}

windows:
  observation: [365 days, 730 days, 1095 days, 1460 days, 1825 days]

features:
  main_measure: hba1c
  sources: [hba1c]
  series: {measures: [hba1c], step: week}

models:
  - baseline
  - logistic
  - random_forest
  - lightgbm
  - {model: lightgbm, name: lightgbm_weekly, input: series}  # the paper's comparator
  - attention
interpret: [attention, lightgbm_weekly]

validation:
  rolling_origin: true  # add `lag_years: 1` for the paper's split, whose training labels reach the test year

profiles:
  quick: {windows: [obs365d-gap0d], origins: 4, epochs: 10}
