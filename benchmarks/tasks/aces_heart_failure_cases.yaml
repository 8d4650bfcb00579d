# The cases of heart_failure_cases.yaml, for ACES.
predicates:
  icd_9:
    code: {regex: '//ICD9CM//428\.'}
  icd_10:
    code: {regex: //ICD10CM//I50}
  heart_failure:  # a derived predicate counts once at each time, and so counts dates
    expr: or(icd_9, icd_10)
  visit:
    code: {regex: "^ENCOUNTER//(office|telephone)$"}

trigger: heart_failure

windows:
  confirmation:
    start: trigger
    end: start + 365d
    start_inclusive: true
    end_inclusive: true
    has: {heart_failure: "(3, None)"}
    index_timestamp: start
  history:
    start: null
    end: trigger
    start_inclusive: true
    end_inclusive: true
    has: {heart_failure: "(None, 1)"}
  before_washout:
    start: null
    end: trigger - 547d
    start_inclusive: true
    end_inclusive: true
    has: {visit: "(1, None)"}
