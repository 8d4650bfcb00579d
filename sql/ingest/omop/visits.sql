-- OMOP's visits, at their start. One row per source row.
SELECT
    line,
    person_id AS patient_id,
    omop_time(visit_start_date, visit_start_datetime) AS time,
    'encounter' AS domain,
    coalesce(visit_type(visit_concept_id), name) AS code,
    fault
FROM cells
LEFT JOIN (SELECT concept_id, min(concept_name) AS name FROM vocabulary WHERE concept_id != '0' GROUP BY ALL)
    ON concept_id = visit_concept_id
