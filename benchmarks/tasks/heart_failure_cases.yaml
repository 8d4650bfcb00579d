title: Heart-failure cases
description: >
  The bundled study's cases, with the synthetic hospital's codes and at any age, since ACES has no calendar
  years. The design must draw controls, so it draws one for each case; ACES draws none.

concepts:
  heart_failure:
    codes: {ICD9CM: [428*], ICD10CM: [I50*]}
  visit: {domain: encounter, codes: [office, telephone]}

case_control:
  outcome: heart_failure
  confirm: {dates: 3, within: 365 days}
  encounters: visit
  washout: 547 days
  controls: {per_case: 1}

windows: {observation: 730 days, gap: 365 days}
models: [logistic]
