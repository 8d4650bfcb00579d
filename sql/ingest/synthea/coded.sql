-- Synthea's conditions, procedures, medications or immunizations. One row per source row.
SELECT
    line,
    patient AS patient_id,
    time,
    domain,
    coalesce(system, usual_system) AS system,
    code,
    description AS name,
    fault
FROM cells
