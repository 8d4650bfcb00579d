-- Facts that are not events of the extract, as concepts.
-- Only a death's date is known, so it counts from the end of that day.
SELECT 'death' AS concept, patient_id, end_of_day(death_date) AS time
FROM patients
WHERE death_date IS NOT NULL AND list_contains($names, 'death')
UNION ALL
SELECT 'growth_outlier', patient_id, time
FROM growth_outliers
WHERE list_contains($names, 'growth_outlier')
