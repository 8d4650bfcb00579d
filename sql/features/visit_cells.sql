-- The `visits` shape, long. A visit is a day with any event; a vital is levelled on that day's mean.
-- One row per feature row, visit and flag.
SELECT
    row_id,
    date_diff('day', time, cutoff)::INTEGER AS days_before_cutoff,
    use_id,
    CASE WHEN text IS NOT NULL THEN 'category' WHEN low IS NOT NULL THEN 'level' ELSE 'flag' END AS summary,
    coalesce(text, level(steady(favg(value)), low, high), unit) AS detail
FROM visible_events
JOIN uses USING (use_id)
WHERE is_in_visits AND (low IS NULL OR value IS NOT NULL)
GROUP BY row_id, days_before_cutoff, use_id, text, unit, low, high
