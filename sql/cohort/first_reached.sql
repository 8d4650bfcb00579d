-- When each patient first reaches the number of dates that `reaching` was made for. No such moment, no row.
SELECT patient_id, min(reached_time) AS time
FROM reaching
WHERE reached_time IS NOT NULL
GROUP BY patient_id
