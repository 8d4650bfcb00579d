-- FHIR's patients, without names, numbers or addresses. One row per line.
-- A birth date may lack its month or day, which is then taken as the first.
SELECT
    line,
    json ->> 'id' AS patient_id,
    left((json ->> 'birthDate') || '-01-01', 10) AS birth_date,
    json ->> 'gender' AS sex,
    CASE
        WHEN length(json ->> 'deceasedDateTime') < 10 THEN left((json ->> 'deceasedDateTime') || '-01-01', 10)
        ELSE json ->> 'deceasedDateTime'
    END AS death_date,
    MAP {
        'race': us_core(json, 'race'),
        'ethnicity': us_core(json, 'ethnicity'),
        'marital_status': json ->> '$.maritalStatus.coding[0].code',
        'clinic': referenced_id(json ->> '$.managingOrganization.reference')
    } AS attributes,
    coalesce(fault, CASE WHEN (json ->> 'resourceType') != 'Patient' THEN 'another type of resource' END) AS fault
FROM cells
