-- What matching knows about each patient. One row per patient.
WITH firsts AS (
    SELECT
        patient_id,
        min(time::DATE) FILTER (concept = $encounters) AS first_encounter,
        min(time::DATE) FILTER (concept = $outcome) AS first_code
    FROM concept_events
    WHERE concept IN ($encounters, $outcome)
    GROUP BY patient_id
),

confirmed AS (
    SELECT patient_id, min(reached_time) AS confirmed_time
    FROM reaching
    GROUP BY patient_id
),

period_ends AS (
    SELECT patient_id, max(end_date) AS period_end FROM periods GROUP BY patient_id
)

SELECT
    patient_id,
    birth_date,
    death_date,
    first_encounter,
    first_code,
    coalesce(confirmed_time <= span_end(first_code::TIMESTAMP, $confirm_within), false) AS is_confirmed,
    age_years(birth_date, first_code) AS onset_age,
    coalesce(period_end, (last_time + span_interval($grace))::DATE) AS follow_up_end,
    list_transform($same::VARCHAR[], lambda name: lower(attribute(sex, attributes, name))) AS stratum,
    list_transform($numeric::VARCHAR[], lambda name: TRY_CAST(attributes[name] AS DOUBLE)) AS numbers
FROM patients
LEFT JOIN firsts USING (patient_id)
LEFT JOIN confirmed USING (patient_id)
LEFT JOIN records USING (patient_id)
LEFT JOIN period_ends USING (patient_id)
