-- What became of the raw rows. One row per file, kind of row, outcome and reason for rejection.
WITH numbered AS (
    SELECT
        source,
        'patients' AS kind,
        reason,
        row_number() OVER (PARTITION BY patient_id, reason ORDER BY source, line) AS nth
    FROM judged_patients
    UNION ALL
    SELECT
        source,
        'periods',
        reason,
        row_number() OVER (PARTITION BY patient_id, start_date, end_date, reason ORDER BY source, line)
    FROM judged_periods
),

parts AS (
    SELECT
        source,
        kind,
        CASE WHEN reason IS NOT NULL THEN 'rejected' WHEN nth > 1 THEN 'duplicate' ELSE 'kept' END AS outcome,
        reason,
        1 AS n_rows
    FROM numbered
    UNION ALL
    SELECT source, 'events', outcome, reason, 1 FROM judged_events WHERE outcome <> 'kept'
    UNION ALL
    SELECT source, 'events', 'kept', NULL, n_rows FROM source_sizes
    UNION ALL
    SELECT source, 'events', 'kept', NULL, -1 FROM judged_events WHERE outcome <> 'kept'
)

SELECT source, outcome, reason, sum(n_rows)::BIGINT AS n_rows, kind
FROM parts
GROUP BY source, outcome, reason, kind
HAVING sum(parts.n_rows) > 0
ORDER BY ALL
