-- One row: how many soundly dated events a patient has after a day, on average, among those who have any.
SELECT count(*) / count(DISTINCT patient_id) AS rows_per_patient
FROM checked_events
WHERE time_reason IS NULL AND time >= $day + INTERVAL 1 DAY
