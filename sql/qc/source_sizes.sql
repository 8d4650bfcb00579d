-- One row per file that holds events.
SELECT source, count(*) AS n_rows
FROM raw_events
GROUP BY source
