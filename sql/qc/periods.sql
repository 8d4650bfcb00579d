-- One row per distinct kept observation period.
SELECT DISTINCT patient_id, start_date, end_date
FROM judged_periods
WHERE reason IS NULL
ORDER BY ALL
