-- Where an item's events come into sight, and where they leave. One row per use, unit and feature row with either.
WITH tallied AS NOT MATERIALIZED (
    FROM batch_sightings SEMI JOIN (FROM uses WHERE is_tallied) USING (use_id)
)

SELECT use_id, unit, row_id, sum(change)::INTEGER AS change, max(time) AS time
FROM (
    SELECT use_id, unit, first_row AS row_id, 1 AS change, CASE WHEN $wants_recency THEN time END AS time FROM tallied
    UNION ALL
    SELECT use_id, unit, last_row + 1, -1, NULL FROM tallied
)
GROUP BY ALL
