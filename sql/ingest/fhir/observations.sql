-- FHIR's observations. One row per component, and one for the resource if it has a value or no components.
WITH observations AS (
    SELECT
        line,
        fault,
        json,
        json_extract(json, '$.component[*]') AS components,
        json_extract_string(json, [
            '$.subject.reference', '$.effectiveDateTime', '$.effectiveInstant', '$.effectivePeriod.start',
            '$.issued', '$.status', '$.category[0].coding[0].code'
        ]) AS field
    FROM cells
),

results AS (
    SELECT
        line,
        fault,
        field,
        unnest(CASE
            WHEN coalesce(len(components), 0) = 0 THEN [json]
            WHEN len([key FOR key IN json_keys(json) IF key LIKE 'value%']) > 0 THEN [json] || components
            ELSE components
        END) AS result
    FROM observations
),

opened AS (
    SELECT
        *,
        result -> 'code' AS concept,
        json_extract_string(result, [
            '$.valueQuantity.comparator', '$.valueQuantity.system', '$.valueQuantity.code', '$.valueQuantity.unit',
            '$.valueQuantity.value', '$.valueInteger', '$.valueString', '$.valueBoolean',
            '$.valueCodeableConcept.coding[0].display', '$.valueCodeableConcept.text',
            '$.valueCodeableConcept.coding[0].code'
        ]) AS answer
    FROM results
)

SELECT
    line,
    referenced_id(field[1]) AS patient_id,
    coalesce(field[2], field[3], field[4], field[5]) AS time,
    result_domain(field[7], code) AS domain,
    system,
    code,
    name,
    list_any_value(answer[5:]) AS value,
    answer[1] AS comparator,
    coalesce(CASE WHEN answer[2] = 'http://unitsofmeasure.org' THEN answer[3] END, answer[4], answer[3]) AS unit,
    coalesce(fault, status_fault(field[6])) AS fault
FROM (SELECT *, unnest(best_coding(concept)) FROM opened)
