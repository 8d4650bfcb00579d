-- One row per raw event, with the first reason for rejecting it that needs no other event.
-- Results and paperwork arrive for some weeks after a death, so those weeks are kept.
SELECT
    converted_events.* EXCLUDE (fault, value_reason),
    sex,
    time::DATE - birth_date AS age_days,
    coalesce(measure IN ('height', 'weight') AND age_days < getvariable('adult_days'), false) AS is_growth,
    CASE
        WHEN fault IS NOT NULL THEN fault
        WHEN is_kept IS NULL THEN 'unknown patient'
        WHEN NOT is_kept THEN 'patient was rejected'
        WHEN age_days < 0 THEN 'before birth'
        WHEN time::DATE - death_date > 30 THEN 'more than 30 days after death'
        WHEN time::DATE > getvariable('end_date') THEN 'after the extract''s end'
    END AS time_reason,
    coalesce(time_reason, value_reason) AS reason
FROM converted_events
LEFT JOIN named_patients USING (patient_id)
