-- One row per day with a soundly dated event, counted from 1970.
SELECT time::DATE - DATE '1970-01-01' AS day, count(*) AS n_rows
FROM checked_events
WHERE time_reason IS NULL
GROUP BY day
ORDER BY day
