-- One row per code and display name among the kept events.
SELECT domain, system, code, name, count(*) AS n_events
FROM kept_events
GROUP BY ALL
ORDER BY ALL
