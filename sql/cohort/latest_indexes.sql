-- The index at which each patient is scored: their latest or, in a study that asks of everyone each year,
-- the one whose cutoff is the date of scoring. One row per patient.
SELECT patient_id, max(index_time) AS index_time
FROM indexes
WHERE NOT $is_yearly
GROUP BY patient_id
UNION ALL
SELECT patient_id, $until::TIMESTAMP + span_interval($gap)
FROM records
WHERE $is_yearly AND first_time <= $until
