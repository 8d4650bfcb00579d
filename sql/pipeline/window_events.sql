-- One patient's events in one window, for a person to read.
SELECT time, domain, system, code, name, value, unit, text
FROM events
WHERE patient_id = $patient_id AND time BETWEEN $start AND $cutoff
ORDER BY ALL
