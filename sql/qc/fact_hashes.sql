-- One row per raw event of one bucket of patients.
SELECT fact_hash
FROM converted_events
WHERE $n_buckets = 1 OR hash(patient_id) % $n_buckets = $bucket
