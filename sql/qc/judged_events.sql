-- One row per held event, with its outcome. Facts are compared in full, so two that merely share a hash
-- both stay. Every copy of a rejected fact is rejected.
WITH reasoned AS (
    SELECT held_events.* REPLACE (coalesce(held_events.reason, implausible_growth.reason) AS reason)
    FROM held_events
    LEFT JOIN implausible_growth USING (patient_id, time, measure, value)
)

SELECT
    source, line, patient_id, time, domain, system, code, name, value, comparator, unit, text, reason,
    CASE
        WHEN reason IS NOT NULL THEN 'rejected'
        WHEN row_number() OVER copies > 1 THEN 'duplicate'
        ELSE 'kept'
    END AS outcome
FROM reasoned
WINDOW copies AS (
    PARTITION BY patient_id, time, domain, system, code, value, comparator, unit, text, reason
    ORDER BY name, source, line
)
