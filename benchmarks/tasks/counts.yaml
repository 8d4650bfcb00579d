title: Windowed counts
description: On each day with an encounter, how often each code was recorded in 30 days, in 365 days and ever.

cohort:
  index: {each: encounter}
  outcome: death
  horizon: 1 day

windows: {observation: 365 days}

features:
  sources:
    - {domain: encounter, summaries: count, look_back: 30 days}
    - {domain: encounter, summaries: count, look_back: 365 days}
    - {domain: encounter, summaries: count, look_back: ever}
    - {domain: diagnosis, summaries: count, look_back: 30 days}
    - {domain: diagnosis, summaries: count, look_back: 365 days}
    - {domain: diagnosis, summaries: count, look_back: ever}
    - {domain: procedure, summaries: count, look_back: 30 days}
    - {domain: procedure, summaries: count, look_back: 365 days}
    - {domain: procedure, summaries: count, look_back: ever}
    - {domain: medication, summaries: count, look_back: 30 days}
    - {domain: medication, summaries: count, look_back: 365 days}
    - {domain: medication, summaries: count, look_back: ever}
    - {domain: measurement, summaries: count, look_back: 30 days}
    - {domain: measurement, summaries: count, look_back: 365 days}
    - {domain: measurement, summaries: count, look_back: ever}
    - {domain: social, summaries: count, look_back: 30 days}
    - {domain: social, summaries: count, look_back: 365 days}
    - {domain: social, summaries: count, look_back: ever}

models: [logistic]
