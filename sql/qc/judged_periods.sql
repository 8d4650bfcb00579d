-- One row per raw observation period, with the reason for rejecting it, if any.
SELECT
    raw_periods.* EXCLUDE (fault),
    CASE
        WHEN fault IS NOT NULL THEN fault
        WHEN is_kept IS NULL THEN 'unknown patient'
        WHEN NOT is_kept THEN 'patient was rejected'
        WHEN end_date < start_date THEN 'period ends before it starts'
    END AS reason
FROM raw_periods
LEFT JOIN named_patients USING (patient_id)
