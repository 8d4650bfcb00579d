-- Synthea's patients, without names, numbers or addresses. One row per source row.
SELECT
    line,
    id AS patient_id,
    birthdate AS birth_date,
    gender AS sex,
    deathdate AS death_date,
    MAP {'race': race, 'ethnicity': ethnicity, 'marital_status': marital} AS attributes,
    fault
FROM cells
