-- The sampled patients as the extract would have shown them at their cutoffs: a later death is unknown.
SELECT raw_patients.* REPLACE (CASE WHEN death_date <= cutoff THEN death_date END AS death_date)
FROM raw_patients
JOIN sampled USING (patient_id)
