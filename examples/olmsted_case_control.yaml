# The case-control design on real data. Olmsted records no visits, so one diagnosis makes a case,
# a control need only be under follow-up, and there is no rule on encounters.
name: olmsted_case_control
title: Heart failure in Olmsted County, as a nested case-control study

concepts:
  heart_failure: {domain: diagnosis, codes: [heart failure]}

case_control:
  outcome: heart_failure
  age: {from: 40, to: 84}
  washout: 547 days
  grace: 0 days
  controls:
    per_case: 10
    same: [sex]
    within: {birth_date: 5 years}
    outcome_free: 182 days

windows: {observation: 730 days, gap: 365 days}

features:
  sources:
    - {domain: diagnosis, summaries: flag, look_back: ever}
    - measurement
    - social

models: [baseline, logistic, random_forest, lightgbm]
validation: {hold_out: 0.3, folds: 5}
