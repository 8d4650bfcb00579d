-- Synthea's observations. One row per source row.
SELECT
    line,
    patient AS patient_id,
    date AS time,
    result_domain(category, code) AS domain,
    code,
    description AS name,
    value,
    units AS unit,
    fault
FROM cells
