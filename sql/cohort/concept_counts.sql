-- How many patients each concept matches. One row per concept that matches any.
SELECT concept, count(DISTINCT patient_id) AS n_patients
FROM concept_events
GROUP BY concept
