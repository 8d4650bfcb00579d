-- One row per id in the patient table. One row of a patient fills in what another leaves blank, such as
-- a death that a later delivery adds.
SELECT
    patient_id,
    bool_or(reason IS NULL) AS is_kept,
    min(birth_date) FILTER (reason IS NULL) AS birth_date,
    min(sex) FILTER (reason IS NULL) AS sex,
    min(death_date) FILTER (reason IS NULL) AS death_date
FROM judged_patients
WHERE patient_id IS NOT NULL
GROUP BY patient_id
