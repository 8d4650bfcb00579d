-- A source's links from codes to their parents, under our names for systems.
-- One row per link and spelling: events keep their codes as written, and ICD's dot is optional.
WITH links AS (
    SELECT
        coalesce(our_system(system, $spellings, $systems), 'local') AS system,
        code,
        relation,
        coalesce(our_system(parent_system, $spellings, $systems), 'local') AS parent_system,
        parent_code,
        parent_name
    FROM facts
    WHERE code IS NOT NULL AND parent_code IS NOT NULL
),

keyed AS (
    SELECT
        *,
        code_key('diagnosis', system, code) AS bare,
        CASE WHEN system = 'ICD9CM' AND starts_with(bare, 'E') THEN 4 ELSE 3 END AS n_before_dot
    FROM links
)

SELECT DISTINCT
    system,
    unnest(CASE
        WHEN system IN ('ICD9CM', 'ICD10CM') AND relation = 'class'
            THEN [code, bare, rtrim(bare[:n_before_dot] || '.' || bare[n_before_dot + 1:], '.')]
        ELSE [code]
    END) AS code,
    relation,
    parent_system,
    parent_code,
    parent_name
FROM keyed
