-- The `table` shape under its features' names. One row per feature row and feature that is present.
SELECT each_row(first_row, last_row) AS row_id, feature, value
FROM table_cells
JOIN named_features
    ON named_features.use_id = table_cells.use_id
    AND named_features.summary = table_cells.summary
    AND named_features.detail IS NOT DISTINCT FROM table_cells.detail
