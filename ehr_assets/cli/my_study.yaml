# yaml-language-server: $schema=../study.schema.json
# The study takes its name from this file. As it stands it runs on the synthetic demo extract.
title: Heart failure within three years of a diagnosis of hypertension

# Name the events that the study speaks of. `*` matches any characters.
# Measures such as hba1c, bmi and systolic, and `death`, need no definition.
concepts:
  hypertension:
    codes: {ICD9CM: [401*], ICD10CM: [I10]}
  heart_failure:
    codes: {ICD9CM: [428*], ICD10CM: [I50*]}

cohort:
  index: {first: hypertension}   # or {each: CONCEPT}, or {age: 50}
  eligibility:                   # only what is known at the cutoff
    - age: {from: 40, to: 84}
    - lacks: heart_failure
  outcome: heart_failure
  horizon: 3 years               # patients lost before then are censored, and the rest are reweighted

# How much history the models see. Each window is a partition. Add `gap: 30 days` to predict earlier.
windows:
  observation: [1 year, 2 years]

# Without this section, every code of every domain is used.
features:
  sources:
    - {domain: diagnosis, group: true, look_back: ever}
    - medication
    - measurement

models: [auto]                   # or logistic, random_forest, lightgbm, gru, ...; `baseline` is always added
validation: {folds: 5}           # or {hold_out: 0.3}, or {rolling_origin: true}
