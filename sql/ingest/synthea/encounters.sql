-- Synthea's encounters, at their start. One row per source row.
SELECT line, patient AS patient_id, time, 'encounter' AS domain, encounter_type(encounterclass) AS code, fault
FROM cells
