-- MIMIC's laboratory or ICU results, at the time of the sample. One row per source row.
SELECT
    line,
    subject_id AS patient_id,
    charttime AS time,
    'measurement' AS domain,
    itemid AS code,
    name,
    number_or_text(valuenum, value) AS value,
    valueuom AS unit,
    fault
FROM cells
LEFT JOIN (SELECT itemid, min(label) AS name FROM items GROUP BY ALL) USING (itemid)
