-- What the codes of a MEDS shard mean. One row per code, and two for MIMIC's blood pressures.
-- MEDS leaves codes free, so each is read once: by its metadata's one parent, or else by the usual prefixes.
WITH parents AS (
    SELECT
        code,
        min(description) AS description,
        min(regexp_extract(parent_codes, '^\[''?([^/,]+)/+([^,'']+)''?\]$', ['system', 'code'])) AS parent
    FROM code_metadata
    GROUP BY ALL
),

split AS (
    SELECT
        *,
        string_split(code, '//') AS parts,
        upper(split_part(code, '/', 1)) AS prefix,
        regexp_extract(code, '(?i)^(?:\w+//)?(ICD//\d+|ICD\w+|LOINC|SNOMED|RxNorm\w*|CPT4?|NDC|ATC)/+([^/]+)',
            ['system', 'code']) AS stated
    FROM (SELECT DISTINCT code FROM cells)
    LEFT JOIN parents USING (code)
    LEFT JOIN omr_items() ON result_name = code
),

coded AS (
    SELECT
        *,
        CASE
            WHEN prefix IN ('HOSPITAL_ADMISSION', 'ED_REGISTRATION', 'VISIT', 'ENCOUNTER') THEN 'encounter'
            WHEN prefix IN ('DIAGNOSIS', 'CONDITION', 'DX') THEN 'diagnosis'
            WHEN prefix IN ('PROCEDURE', 'HCPCS') THEN 'procedure'
            WHEN prefix IN ('MEDICATION', 'DRUG', 'INFUSION_START', 'INFUSION_END') THEN 'medication'
            WHEN prefix IN ('SOCIAL', 'SOCIAL_HISTORY') THEN 'social'
            WHEN prefix IN ('LAB', 'VITAL', 'MEASUREMENT') OR loinc IS NOT NULL THEN 'measurement'
            WHEN standard.system ILIKE 'LOINC' THEN result_domain(NULL, standard.code)
            WHEN regexp_matches(standard.system, '(?i)^(RxNorm|NDC|ATC)') THEN 'medication'
            WHEN regexp_matches(standard.system, '(?i)^CPT|Proc|PCS') THEN 'procedure'
            WHEN regexp_matches(standard.system, '(?i)^(ICD|SNOMED)') THEN 'diagnosis'
        END AS domain,
        CASE WHEN prefix IN ('MEDICATION', 'DRUG') AND standard IS NULL
            THEN if(parts[2] IN ('START', 'STOP'), parts[3], parts[2])
        END AS drug
    FROM (
        SELECT *, CASE WHEN stated.code != '' THEN stated WHEN parent.code != '' THEN parent END AS standard
        FROM split
    )
)

SELECT
    code,
    domain,
    CASE
        WHEN domain = 'procedure' AND standard.system LIKE 'ICD//%' THEN standard.system || 'proc'
        WHEN domain != 'encounter' THEN standard.system
    END AS system,
    CASE
        WHEN prefix = 'HOSPITAL_ADMISSION' OR code = 'Visit/IP' THEN 'inpatient'
        WHEN prefix = 'ED_REGISTRATION' OR code IN ('Visit/ER', 'Visit/ERIP') THEN 'emergency'
        WHEN code = 'Visit/OP' THEN 'office'
        WHEN domain = 'encounter' THEN encounter_type(regexp_extract(code, '[^/]*$'))
        WHEN drug IS NOT NULL THEN NULL
        WHEN standard IS NULL AND prefix = 'LAB' AND regexp_full_match(parts[2], '\d+') THEN parts[2]
        ELSE coalesce(standard.code, loinc, code)
    END AS our_code,
    coalesce(drug, description) AS name,
    coalesce(omr_unit, CASE WHEN prefix = 'LAB' AND len(parts) = 3 AND stated.code = ''
        THEN nullif(parts[3], 'UNK')
    END) AS code_unit,
    part,
    CASE WHEN drug IS NOT NULL AND regexp_matches(parts[-1], '^(Not |Hold )') THEN 'drug was not given' END
        AS code_fault
FROM coded
