-- THE GATE. Every feature reads events through this query, and it shows no row anything later than its cutoff.
-- One row per event and use, with the feature rows that may see it. A patient's rows are numbered in order of
-- time, so those are always an unbroken run, and the work does not grow with rows times events.
WITH bounds AS (
    SELECT
        patient_id,
        look_back_id,
        min(start) AS earliest,
        max(cutoff) AS latest,
        min(row_id) AS own_row,
        count(*) = 1 AS is_only_row
    FROM row_spans
    GROUP BY ALL
),

bounded AS MATERIALIZED (
    SELECT item_events.* EXCLUDE (patient_id), own_row, is_only_row
    FROM item_events
    JOIN bounds USING (patient_id, look_back_id)
    WHERE time BETWEEN earliest AND latest
),

spans AS (
    SELECT row_id, own_row, look_back_id, start, cutoff
    FROM row_spans
    JOIN bounds USING (patient_id, look_back_id)
    WHERE NOT is_only_row
),

runs AS (
    SELECT moments.*, spans.row_id AS first_row, last_row
    FROM (SELECT DISTINCT own_row, look_back_id, time FROM bounded WHERE NOT is_only_row) AS moments
    ASOF JOIN spans
        ON spans.own_row = moments.own_row AND spans.look_back_id = moments.look_back_id AND time <= spans.cutoff
    ASOF JOIN (SELECT own_row, look_back_id, start, max(row_id) AS last_row FROM spans GROUP BY ALL) AS starts
        ON starts.own_row = moments.own_row AND starts.look_back_id = moments.look_back_id AND time >= starts.start
)

SELECT own_row AS first_row, own_row AS last_row, use_id, time, value, text, unit
FROM bounded
WHERE is_only_row
UNION ALL
SELECT first_row, last_row, use_id, time, value, text, unit
FROM bounded
JOIN runs USING (own_row, look_back_id, time)
WHERE first_row <= last_row
