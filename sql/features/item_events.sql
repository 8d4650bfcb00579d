-- Every event that some feature could use, before the gate.
-- One row per event and use. Only an item whose units QC has not unified keeps them.
WITH named AS (
    SELECT patient_id, time, item_id, value, text, unit
    FROM events
    JOIN item_codes
        ON item_codes.domain = events.domain
        AND item_codes.system = events.system
        AND item_codes.code = events.code
        AND item_codes.name IS NOT DISTINCT FROM events.name
    UNION ALL BY NAME
    SELECT patient_id, time, item_id, value, text
    FROM concept_events
    JOIN items USING (concept)
    WHERE NOT is_curve
)

SELECT
    patient_id,
    time,
    use_id,
    look_back_id,
    value,
    CASE WHEN wants_text THEN lower(text) END AS text,
    CASE WHEN has_own_units THEN lower(unit) END AS unit
FROM named
JOIN uses USING (item_id)
JOIN (SELECT item_id, has_own_units FROM items) USING (item_id)
