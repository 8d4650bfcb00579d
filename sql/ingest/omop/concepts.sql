-- The concepts that an OMOP clinical table refers to, and their ancestors. One row per concept.
WITH used AS (
    SELECT DISTINCT unnest([concept_id, source_concept_id, value_as_concept_id, unit_concept_id]) AS concept_id
    FROM (SELECT DISTINCT concept_id, source_concept_id, value_as_concept_id, unit_concept_id FROM cells)
),

wanted AS (
    FROM used
    UNION
    SELECT ancestor_concept_id FROM ancestors SEMI JOIN used ON descendant_concept_id = concept_id
)

SELECT
    concept_id,
    {
        system: min(vocabulary_id),
        -- Our own entries have no name. They come first, as they spell a unit in the way that QC knows.
        code: coalesce(min(concept_code) FILTER (concept_name IS NULL), min(concept_code)),
        name: min(concept_name)
    } AS concept,
    min(concept_class_id) AS concept_class_id
FROM (FROM vocabulary UNION ALL BY NAME FROM built_in_concepts())
SEMI JOIN wanted USING (concept_id)
WHERE concept_id != '0'
GROUP BY ALL
