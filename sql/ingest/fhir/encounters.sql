-- FHIR's encounters, at their start. One row per line.
SELECT
    line,
    referenced_id(json ->> '$.subject.reference') AS patient_id,
    json ->> '$.period.start' AS time,
    'encounter' AS domain,
    encounter_type(json ->> '$.class.code') AS code,
    coalesce(fault, status_fault(json ->> 'status')) AS fault
FROM cells
