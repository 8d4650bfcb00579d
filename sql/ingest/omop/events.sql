-- An OMOP clinical table's events. One row per source row.
WITH stays AS (
    SELECT
        visit_occurrence_id,
        max(omop_time(visit_end_date, visit_end_datetime)) AS discharge,
        bool_or(visit_type(visit_concept_id) = 'inpatient') AS is_inpatient
    FROM visits
    GROUP BY ALL
),

timed AS (
    SELECT
        cells.*,
        omop_time(day, moment) AS recorded,
        before_icd10(day) AS is_icd9_era,
        -- Diagnoses of a stay, and billed ones, are coded at discharge, though sites date them at admission.
        CASE
            WHEN condition_status_concept_id IN ('32890', '32901', '32907') THEN NULL  -- made on admission
            WHEN is_inpatient OR type_concept_id IN ('32821', '32823') THEN discharge
        END AS discharge
    FROM cells
    LEFT JOIN stays USING (visit_occurrence_id)
)

SELECT
    line,
    person_id AS patient_id,
    CASE
        WHEN discharge IS NULL OR recorded IS NULL THEN recorded
        WHEN try_cast(discharge AS TIMESTAMP) < try_cast(recorded AS TIMESTAMP) THEN recorded
        ELSE discharge
    END AS time,
    CASE
        WHEN timed.domain != 'social' THEN timed.domain
        WHEN coding.system LIKE 'ICD%CM' THEN 'diagnosis'
        WHEN known(value_as_number) IS NOT NULL THEN result_domain(NULL, coding.code)
        ELSE 'social'
    END AS domain,
    coding.system,
    coding.code,
    coding.name,
    coalesce(known(value_as_number), answer.concept.name, value_as_string, value_source_value) AS value,
    CASE operator_concept_id
        WHEN '4171756' THEN '<'
        WHEN '4171754' THEN '<='
        WHEN '4172704' THEN '>'
        WHEN '4171755' THEN '>='
    END AS comparator,
    -- An id that we cannot name still stands as the unit, so that it is never taken for the usual one.
    coalesce(units.concept.code, unit_source_value, 'concept ' || nullif(known(unit_concept_id), '0')) AS unit,
    fault
FROM timed
LEFT JOIN coded
    ON coded.concept_id IS NOT DISTINCT FROM timed.concept_id
    AND coded.source_concept_id IS NOT DISTINCT FROM timed.source_concept_id
    AND coded.source_value IS NOT DISTINCT FROM timed.source_value
    AND coded.is_icd9_era = timed.is_icd9_era
LEFT JOIN concepts AS answer ON answer.concept_id = value_as_concept_id
LEFT JOIN concepts AS units ON units.concept_id = unit_concept_id
