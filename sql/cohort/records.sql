-- The first and last event in each patient's record. A death is not an event.
SELECT patient_id, min(time) AS first_time, max(time) AS last_time
FROM events
GROUP BY patient_id
