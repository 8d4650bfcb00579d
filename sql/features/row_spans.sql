-- How far back each row may look. One row per feature row and look-back.
SELECT
    row_id,
    patient_id,
    look_back_id,
    CASE look_back
        WHEN 'window' THEN start
        WHEN 'ever' THEN TIMESTAMP '0001-01-01'
        ELSE span_start(cutoff, span)
    END AS start,
    cutoff
FROM feature_rows
CROSS JOIN look_backs
