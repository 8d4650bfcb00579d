-- The span, both ends included, in which a rule looks for its concept. One row per candidate.
WITH ended AS (
    SELECT
        *,
        CASE $span
            WHEN 'first year' THEN least(cutoff, start + INTERVAL 1 YEAR - INTERVAL 1 MICROSECOND)
            WHEN 'by the index' THEN index_time
            ELSE CASE WHEN $has_before THEN span_start(cutoff, $before) - INTERVAL 1 MICROSECOND ELSE cutoff END
        END AS search_end
    FROM candidates
)

SELECT
    row_id,
    patient_id,
    CASE $span
        WHEN 'first year' THEN start
        WHEN 'last year' THEN CASE
            WHEN $is_by_age THEN birth_date + to_years(age_years(birth_date, cutoff)::INTEGER)
            ELSE greatest(start, span_start(cutoff, {months: 12, days: 0, seconds: 0}))
        END
        WHEN 'within' THEN span_start(search_end, $within)
        ELSE TIMESTAMP '-infinity'
    END AS search_start,
    search_end
FROM ended
JOIN patients USING (patient_id)
