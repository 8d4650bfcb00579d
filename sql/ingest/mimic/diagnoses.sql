-- MIMIC's billed diagnoses, which are coded at discharge and so are dated then. One row per source row.
SELECT
    line,
    subject_id AS patient_id,
    dischtime AS time,
    'diagnosis' AS domain,
    'ICD' || icd_version AS system,
    icd_code AS code,
    name,
    coalesce(fault, CASE WHEN dischtime IS NULL THEN 'no discharge time in admissions' END) AS fault
FROM cells
LEFT JOIN (SELECT hadm_id, max(dischtime) AS dischtime FROM admissions GROUP BY ALL) USING (hadm_id)
LEFT JOIN (SELECT icd_code, icd_version, min(long_title) AS name FROM titles GROUP BY ALL)
    USING (icd_code, icd_version)
