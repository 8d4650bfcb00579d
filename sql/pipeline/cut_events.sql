-- The sampled patients' raw events up to their cutoffs.
SELECT raw_events.*
FROM raw_events
JOIN sampled USING (patient_id)
WHERE time <= cutoff
