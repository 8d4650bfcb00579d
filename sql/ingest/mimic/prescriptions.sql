-- MIMIC's prescriptions, by name, since their NDC is often missing. One row per source row.
SELECT line, subject_id AS patient_id, starttime AS time, 'medication' AS domain, drug AS name, fault
FROM cells
