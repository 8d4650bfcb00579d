-- How many events each feature row adds to a batch: all that it sees one by one, and the others where it is first.
WITH changes AS (
    SELECT first_row AS row_id, count(*) FILTER (is_itemised) AS change, count(*) FILTER (NOT is_itemised) AS n_tallied
    FROM sightings
    JOIN uses USING (use_id)
    GROUP BY ALL
    UNION ALL
    SELECT last_row + 1, -count(*), 0
    FROM sightings
    SEMI JOIN (FROM uses WHERE is_itemised) USING (use_id)
    GROUP BY ALL
)

SELECT coalesce(sum(sum(change)) OVER (ORDER BY row_id), 0)::BIGINT + coalesce(sum(n_tallied), 0)::BIGINT AS n_events
FROM feature_rows
LEFT JOIN changes USING (row_id)
GROUP BY row_id
ORDER BY row_id
