-- A MEDS shard's events. One row per timed source row, and two for MIMIC's blood pressures.
SELECT
    line,
    subject AS patient_id,
    time,
    coalesce(domain, if(numeric_value IS NULL AND text_value IS NULL, 'procedure', 'measurement')) AS domain,
    system,
    our_code AS code,
    name,
    CASE WHEN part IS NULL THEN number_or_text(number, text_value) ELSE split_part(text_value, '/', part) END
        AS value,
    coalesce(unit, code_unit) AS unit,
    coalesce(fault, code_fault) AS fault
FROM (SELECT *, numeric_value::VARCHAR AS number FROM cells)
LEFT JOIN meanings USING (code)
WHERE time IS NOT NULL AND NOT coalesce(is_personal(code), false)
