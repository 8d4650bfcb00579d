-- One row per rejected fact. A line that holds several facts can appear several times.
SELECT source, line, reason FROM judged_patients WHERE reason IS NOT NULL
UNION ALL
SELECT source, line, reason FROM judged_periods WHERE reason IS NOT NULL
UNION ALL
SELECT source, line, reason FROM judged_events WHERE reason IS NOT NULL
ORDER BY ALL
