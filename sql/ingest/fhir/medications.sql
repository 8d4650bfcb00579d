-- FHIR's medication requests, statements or administrations. One row per line.
-- The drug is named in place, in a contained Medication, or in another file's.
WITH drugs AS (
    SELECT json ->> 'id' AS id, min((json -> 'code')::VARCHAR)::JSON AS concept FROM referenced GROUP BY ALL
),

resolved AS (
    SELECT
        cells.*,
        coalesce(
            json -> 'medicationCodeableConcept',
            [
                contained -> 'code' FOR contained IN json_extract(json, '$.contained[*]')
                IF '#' || (contained ->> 'id') = (json ->> '$.medicationReference.reference')
            ][1],
            concept,
            json_object('text', json ->> '$.medicationReference.display')
        ) AS drug
    FROM cells
    LEFT JOIN drugs ON id = referenced_id(json ->> '$.medicationReference.reference')
)

SELECT
    line,
    referenced_id(json ->> '$.subject.reference') AS patient_id,
    coalesce(
        json ->> 'authoredOn',
        json ->> 'dateAsserted',
        json ->> 'effectiveDateTime',
        json ->> '$.effectivePeriod.start'
    ) AS time,
    'medication' AS domain,
    unnest(best_coding(drug)),
    coalesce(fault, status_fault(if((json ->> 'doNotPerform') = 'true', 'not-done', json ->> 'status'))) AS fault
FROM resolved
