-- MIMIC's patients. One row per source row. Only an age in a year is given, so birth is on 1 January.
SELECT
    line,
    subject_id AS patient_id,
    (try_cast(anchor_year AS BIGINT) - try_cast(anchor_age AS INTEGER)) || '-01-01' AS birth_date,
    gender AS sex,
    dod AS death_date,
    fault
FROM cells
