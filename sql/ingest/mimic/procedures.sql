-- MIMIC's procedures, on the day that they were done. One row per source row.
SELECT
    line,
    subject_id AS patient_id,
    chartdate AS time,
    'procedure' AS domain,
    'ICD' || icd_version || 'proc' AS system,
    icd_code AS code,
    name,
    fault
FROM cells
LEFT JOIN (SELECT icd_code, icd_version, min(long_title) AS name FROM titles GROUP BY ALL)
    USING (icd_code, icd_version)
