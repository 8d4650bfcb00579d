-- Patients' values of the measures from which reference curves are drawn. One row per value.
SELECT patient_id, measure, year(time) AS year, value
FROM events
JOIN measure_codes USING (code)
WHERE system = 'LOINC' AND value IS NOT NULL
