-- A name and a clinical label for each feature that occurs. One row per use, summary and detail.
WITH occurring AS (
    SELECT DISTINCT use_id, summary, detail FROM table_cells
    UNION
    SELECT DISTINCT use_id, summary, detail FROM visit_cells
)

SELECT
    use_id,
    summary,
    detail,
    item || CASE
        WHEN summary IN ('level', 'category') THEN '=' || detail
        ELSE coalesce('[' || detail || ']', '') || ':' || summary
    END || CASE WHEN look_back = 'window' THEN '' ELSE ':' || look_back END AS feature,
    label || CASE
        WHEN summary IN ('level', 'category') THEN ': ' || detail
        WHEN summary = 'flag' THEN ''
        WHEN summary = 'recency' THEN ', days since the last'
        WHEN summary = 'slope' THEN ', change per year'
        ELSE ', ' || summary
    END || look_back_label AS label,
    family,
    CASE WHEN summary IN ('flag', 'level', 'category') THEN 'flag' WHEN summary = 'count' THEN 'count' ELSE 'value' END AS kind,
    is_main AND summary = 'last' AS is_baseline,
    is_extra
FROM occurring
JOIN uses USING (use_id)
JOIN items USING (item_id)
