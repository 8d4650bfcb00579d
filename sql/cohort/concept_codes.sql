-- The codes of the extract that each concept means.
-- One row per concept and code. A code also answers to its ancestors, ingredients and classes.
WITH spellings AS (
    SELECT domain, system, code, name, system AS as_system, code AS as_code, name AS as_name
    FROM codes
    UNION ALL
    SELECT domain, system, code, name, parent_system, parent_code, parent_name
    FROM codes
    JOIN code_links USING (system, code)
),

keyed AS MATERIALIZED (
    SELECT *, code_key(domain, as_system, as_code) AS key, words(as_name) AS phrase FROM spellings
),

rules AS MATERIALIZED (
    SELECT *, code_key(coalesce(domain, 'diagnosis'), system, pattern) AS key, words(pattern) AS phrase
    FROM concept_rules
),

hits AS (
    SELECT rules AS rule, keyed AS hit
    FROM rules
    JOIN keyed ON keyed.key = rules.key
    WHERE kind = 'code'
    UNION ALL
    -- With no system given, an ICD code's dot is still optional.
    SELECT rules, keyed
    FROM rules
    JOIN keyed ON keyed.key = replace(rules.key, '.', '')
    WHERE kind = 'code' AND rules.system IS NULL AND starts_with(as_system, 'ICD')
    UNION ALL
    SELECT rules, keyed
    FROM rules
    JOIN keyed ON keyed.key GLOB code_key(keyed.domain, as_system, pattern)
    WHERE kind = 'wildcard'
    UNION ALL
    SELECT rules, keyed
    FROM rules
    JOIN keyed ON contains(keyed.phrase, rules.phrase)
    WHERE kind = 'name'
)

SELECT rule.concept, hit.domain, hit.system, hit.code, hit.name
FROM hits
WHERE hit.domain = coalesce(rule.domain, hit.domain)
    AND hit.as_system = coalesce(rule.system, hit.as_system)
GROUP BY ALL
HAVING NOT bool_or(rule.is_exception)
