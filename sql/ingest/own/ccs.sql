-- AHRQ's multi-level CCS. One row per ICD-9 diagnosis, with its finest group of the first three levels.
WITH unquoted AS (SELECT nullif(trim(COLUMNS('^(icd|ccs)_.*'), ''' '), '') AS "\0" FROM cells)

SELECT
    'ICD9CM' AS system,
    icd_9_cm_code AS code,
    'class' AS relation,
    'ccs' AS parent_system,
    coalesce(ccs_lvl_3, ccs_lvl_2, ccs_lvl_1) AS parent_code,
    -- A label ends with its single-level categories, in brackets.
    regexp_replace(coalesce(ccs_lvl_3_label, ccs_lvl_2_label, ccs_lvl_1_label), '\s*\[\d[^\]]*\]$', '')
        AS parent_name
FROM unquoted
