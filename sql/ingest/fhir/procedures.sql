-- FHIR's procedures. One row per line.
SELECT
    line,
    referenced_id(json ->> '$.subject.reference') AS patient_id,
    coalesce(json ->> 'performedDateTime', json ->> '$.performedPeriod.start') AS time,
    'procedure' AS domain,
    unnest(best_coding(json -> 'code')),
    coalesce(fault, status_fault(json ->> 'status')) AS fault
FROM cells
