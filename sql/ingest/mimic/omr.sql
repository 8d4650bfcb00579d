-- MIMIC's outpatient results. One row per source row, and two for a blood pressure.
SELECT
    line,
    subject_id AS patient_id,
    chartdate AS time,
    'measurement' AS domain,
    coalesce(loinc, result_name) AS code,
    CASE WHEN part IS NULL THEN result_name END AS name,
    CASE WHEN part IS NULL THEN result_value ELSE split_part(result_value, '/', part) END AS value,
    omr_unit AS unit,
    fault
FROM cells
LEFT JOIN omr_items() USING (result_name)
