-- One row per raw event, with known measures in their standard unit.
-- Rows that state the same fact share a `fact_hash`; a code's display name is no part of the fact.
WITH converted AS (
    SELECT
        raw_events.* REPLACE (
            CASE
                WHEN measure IS NULL THEN value
                ELSE round((value * factor + shift) * scale) / scale
            END AS value,
            CASE WHEN measure IS NULL THEN unit WHEN value IS NOT NULL THEN standard_unit END AS unit
        ),
        measure,
        raw_events.value IS NOT NULL AS has_value,
        lowest,
        highest,
        refusal
    FROM raw_events
    LEFT JOIN unit_rules
        ON raw_events.code = unit_rules.code
        AND raw_events.system = unit_rules.system
        AND coalesce(raw_events.unit, '') = unit_rules.written_unit
)

SELECT
    * EXCLUDE (has_value, lowest, highest, refusal),
    CASE
        WHEN NOT isfinite(value) THEN 'value is not finite'
        WHEN has_value AND (value IS NULL OR value < lowest OR value > highest) THEN refusal
    END AS value_reason,
    hash(patient_id, time, domain, system, code, value, comparator, unit, text) AS fact_hash
FROM converted
