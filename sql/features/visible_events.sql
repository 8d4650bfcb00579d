-- One row per feature row and event that it may see, for the uses that need more than a tally.
SELECT row_id, use_id, time, cutoff, value, text, unit
FROM (
    SELECT *, each_row(first_row, last_row) AS row_id
    FROM batch_sightings
    SEMI JOIN (FROM uses WHERE is_itemised) USING (use_id)
)
JOIN feature_rows USING (row_id)
