-- Each item's level and course over the time that a row may see.
-- One row per feature row, use and unit; no value, no row. A summary that no source wants is not computed.
SELECT
    row_id,
    use_id,
    unit,
    CASE WHEN $wants_last THEN arg_max(value, (time, value)) END AS last,
    CASE WHEN $wants_mean OR $wants_level THEN steady(favg(value)) END AS mean,
    CASE WHEN $wants_min THEN min(value) END AS min,
    CASE WHEN $wants_max THEN max(value) END AS max,
    CASE
        WHEN $wants_slope AND min(time) < max(time)
            THEN round(regr_slope(value, days_between(cutoff, time)) * 365.25 + 3.7e-9, 6) + 0.0
    END AS slope
FROM visible_events
SEMI JOIN (FROM uses WHERE shape = 'table') USING (use_id)
WHERE value IS NOT NULL
GROUP BY row_id, use_id, unit
