# Real data: build the extract with examples/build_olmsted.py, then
#   ehr-assets run examples/olmsted.yaml --extract FOLDER
name: olmsted
title: Heart failure within five years in Olmsted County

concepts:
  enrolment: {domain: encounter, codes: [enrolment]}
  heart_failure: {domain: diagnosis, codes: [heart failure]}

cohort:
  index: {first: enrolment}
  eligibility:
    - age: {from: 40, to: 84}
    - lacks: heart_failure
  outcome: heart_failure
  horizon: 5 years
  follow_up: {grace: 0 days}  # the last contact is recorded

windows: {observation: 5 years}

features:
  sources:
    - {domain: diagnosis, summaries: flag, look_back: ever}
    - measurement

models: [baseline, logistic, random_forest, lightgbm, auto]
validation: {folds: 5}
