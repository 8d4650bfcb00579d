-- MIMIC's encounters. One row per admission, and one more for an emergency visit that led to it.
SELECT line, subject_id AS patient_id, admittime AS time, 'encounter' AS domain, 'inpatient' AS code, fault
FROM cells
UNION ALL
SELECT line, subject_id, edregtime, 'encounter', 'emergency', fault
FROM cells
WHERE known(edregtime) IS NOT NULL AND fault IS NULL
