-- An OMOP clinical table's distinct codings, each with the code that its events take. One row per coding.
-- A diagnosis or procedure keeps the code that the site recorded, which studies name; a drug or a result
-- takes its standard concept, which is known across sites.
WITH codings AS (
    SELECT DISTINCT
        domain,
        concept_id,
        source_concept_id,
        source_value,
        before_icd10(day) AS is_icd9_era
    FROM cells
),

described AS (
    SELECT
        codings.*,
        standard.concept AS standard,
        CASE
            WHEN source.concept IS NOT NULL THEN source.concept
            -- A value that repeats the standard concept's code belongs to that concept's vocabulary.
            WHEN source_value = standard.concept.code THEN standard.concept
            WHEN domain = 'diagnosis'
                AND diagnosis_system(source_value, source_concept_id, is_icd9_era) IS NOT NULL
                THEN {
                    system: diagnosis_system(source_value, source_concept_id, is_icd9_era),
                    code: source_value,
                    name: standard.concept.name
                }
        END AS source
    FROM codings
    LEFT JOIN concepts AS standard ON standard.concept_id = codings.concept_id
    LEFT JOIN concepts AS source ON source.concept_id = codings.source_concept_id
)

SELECT
    *,
    coalesce(
        CASE WHEN domain IN ('diagnosis', 'procedure') OR source.system LIKE 'ICD%CM' AND domain = 'social'
            THEN source
        END,
        standard,
        source,
        CASE
            WHEN source_value IS NOT NULL THEN {system: NULL::VARCHAR, code: source_value, name: NULL::VARCHAR}
            WHEN concept_id != '0' THEN {system: 'omop', code: concept_id, name: NULL::VARCHAR}
        END
    ) AS coding
FROM described
