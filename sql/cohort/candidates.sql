-- Each index with its window. A row sees the events from `start` to `cutoff`, both included.
WITH cut AS (
    SELECT
        indexes.*,
        birth_date,
        CASE
            WHEN $first_age IS NULL THEN index_time - span_interval($gap)
            ELSE birth_date + span_interval($end_age) - INTERVAL 1 MICROSECOND
        END AS cutoff
    FROM indexes
    JOIN patients USING (patient_id)
)

SELECT
    row_number() OVER (ORDER BY patient_id, index_time) - 1 AS row_id,
    * EXCLUDE (birth_date),
    CASE
        WHEN $first_age IS NULL THEN span_start(cutoff, $observation)
        ELSE birth_date + to_years($first_age::INTEGER)
    END AS start
FROM cut
