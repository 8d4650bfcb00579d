# The bundled hba1c cohort, for ACES.
predicates:
  hba1c:
    code: &hba1c {regex: "//LOINC//(4548-4|17856-6|4549-2|17855-8|59261-8)$"}
  poor_control: {code: *hba1c, value_min: 8.0, value_min_inclusive: true}
  type_2_diabetes:
    code: {regex: '//ICD9CM//250\.[02-9][02]$|//ICD10CM//E11($|\.[02-9])|//SNOMED//44054006$'}

trigger: hba1c

windows:
  history:
    start: null
    end: trigger
    start_inclusive: true
    end_inclusive: true
    has: {type_2_diabetes: "(1, None)"}
  last_year:
    start: end - 365d
    end: trigger
    start_inclusive: true
    end_inclusive: false
    has: {hba1c: "(1, None)"}
  horizon:
    start: trigger
    end: start + 365d
    start_inclusive: false
    end_inclusive: true
    has: {hba1c: "(1, None)"}
    label: poor_control
    index_timestamp: start  # on a look-back, it would land a year early
