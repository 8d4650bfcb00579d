-- What else an OMOP table's codes answer to: their source and standard concepts, the standard one's id, and
-- its ancestors. One row per code and parent. A drug's class is its third level of ATC.
WITH lineage AS (
    SELECT ancestor_concept_id, descendant_concept_id FROM ancestors
    UNION ALL
    SELECT concept_id, concept_id FROM concepts
),

links AS (
    SELECT
        coding,
        concept AS parent,
        CASE concept_class_id WHEN 'Ingredient' THEN 'ingredient' WHEN 'ATC 3rd' THEN 'class' ELSE 'is_a' END
            AS relation
    FROM coded
    JOIN lineage ON descendant_concept_id = coded.concept_id
    JOIN concepts ON concepts.concept_id = ancestor_concept_id
    UNION ALL
    SELECT coding, source, 'is_a' FROM coded
    UNION ALL
    SELECT coding, {system: 'omop', code: nullif(concept_id, '0'), name: standard.name}, 'is_a' FROM coded
)

SELECT
    coalesce(coding.system, if(has_loinc_form(coding.code), 'LOINC', 'local')) AS system,
    coding.code,
    relation,
    parent.system AS parent_system,
    parent.code AS parent_code,
    parent.name AS parent_name
FROM links
WHERE relation != 'is_a' OR parent IS DISTINCT FROM coding
