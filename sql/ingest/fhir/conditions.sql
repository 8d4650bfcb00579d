-- FHIR's conditions, dated when they became known: when recorded, or else at the end of their encounter.
-- Onset comes last, as it is often set in hindsight. One row per line.
WITH encounters AS (
    SELECT json ->> 'id' AS id, max(coalesce(json ->> '$.period.end', json ->> '$.period.start')) AS discharge
    FROM referenced
    GROUP BY ALL
)

SELECT
    line,
    referenced_id(json ->> '$.subject.reference') AS patient_id,
    coalesce(json ->> 'recordedDate', discharge, json ->> 'onsetDateTime', json ->> '$.onsetPeriod.start') AS time,
    'diagnosis' AS domain,
    unnest(best_coding(json -> 'code')),
    coalesce(fault, status_fault(json ->> '$.verificationStatus.coding[0].code')) AS fault
FROM cells
LEFT JOIN encounters ON id = referenced_id(json ->> '$.encounter.reference')
