-- One row per distinct height or weight of a child, in one bucket of patients.
SELECT DISTINCT patient_id, time, measure, value, sex, age_days
FROM held_events
WHERE is_growth AND reason IS NULL AND hash(patient_id) % $n_buckets = $bucket
