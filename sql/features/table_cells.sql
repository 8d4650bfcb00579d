-- The `table` shape, long. One row per feature that is present and run of feature rows that share its value.
-- `detail` is the unit, level or category that tells features of one item apart.
WITH present AS NOT MATERIALIZED (
    SELECT each_row(first_row, last_row) AS row_id, use_id, summary, unit, latest
    FROM tallies
    JOIN (FROM use_summaries WHERE summary IN ('recency', 'missing')) USING (use_id)
),

of_one_row AS (
    SELECT row_id, use_id, summary, unit AS detail, value
    FROM (UNPIVOT summaries ON last, mean, min, max, slope INTO NAME summary VALUE value)
    SEMI JOIN use_summaries USING (use_id, summary)
    UNION ALL
    SELECT row_id, use_id, summary, unit, steady(days_between(latest, cutoff))
    FROM present
    JOIN feature_rows USING (row_id)
    WHERE summary = 'recency'
    UNION ALL
    SELECT DISTINCT row_id, use_id, 'level', level(mean, low, high), 1
    FROM summaries
    JOIN uses USING (use_id)
    WHERE low IS NOT NULL
    UNION ALL
    SELECT DISTINCT row_id, use_id, 'category', text, 1
    FROM visible_events
    SEMI JOIN (FROM uses WHERE shape = 'table') USING (use_id)
    WHERE text IS NOT NULL
    UNION ALL
    SELECT row_id, use_id, 'category', 'missing', 1
    FROM feature_rows
    CROSS JOIN (FROM use_summaries WHERE summary = 'missing')
    ANTI JOIN (FROM present WHERE summary = 'missing') USING (row_id, use_id)
    WHERE row_id BETWEEN getvariable('first_row') AND getvariable('last_row')
)

SELECT first_row, last_row, use_id, summary, unit AS detail, if(summary = 'flag', 1, count)::DOUBLE AS value
FROM tallies
JOIN (FROM use_summaries WHERE summary IN ('flag', 'count')) USING (use_id)
UNION ALL
SELECT row_id, row_id, use_id, summary, detail, value
FROM of_one_row
