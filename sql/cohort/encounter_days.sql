-- The days on which each patient in the pool was seen, as one number: their position, then the day.
SELECT DISTINCT position * $days_per_patient + (time::DATE - DATE '0001-01-01') AS key
FROM concept_events
JOIN pool USING (patient_id)
WHERE concept = $encounters
