-- Every moment that could be an index, before any rule, up to `until`.
-- One row per patient and index; exactly one branch applies.
WITH of_concept AS (
    SELECT patient_id, time FROM concept_events WHERE concept = $concept AND time <= $until
)

SELECT patient_id, min(time) AS index_time
FROM of_concept
WHERE $kind = 'first'
GROUP BY patient_id
UNION ALL
SELECT patient_id, max(time)
FROM of_concept
WHERE $kind = 'day'
GROUP BY patient_id, time::DATE
UNION ALL
SELECT DISTINCT patient_id, time
FROM of_concept
WHERE $kind = 'event'
UNION ALL
SELECT patient_id, birth_date + to_years($age::INTEGER)
FROM patients
WHERE $kind = 'age'
UNION ALL
SELECT patient_id, unnest(generate_series(
    date_trunc('year', first_time - INTERVAL 1 MICROSECOND) + INTERVAL 1 YEAR, $until::TIMESTAMP, INTERVAL 1 YEAR
))
FROM records
WHERE $kind = 'yearly'
