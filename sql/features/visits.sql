-- The `visits` shape under its features' names. One row per feature row, visit and flag.
SELECT row_id, days_before_cutoff, feature
FROM visit_cells
JOIN named_features
    ON named_features.use_id = visit_cells.use_id
    AND named_features.summary = visit_cells.summary
    AND named_features.detail IS NOT DISTINCT FROM visit_cells.detail
