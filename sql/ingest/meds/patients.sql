-- A MEDS shard's subjects, from their birth, death and timeless rows. One row per subject, at its first line.
WITH personal AS (
    SELECT
        *,
        lower(regexp_extract(code, '^[^/]*')) AS key,
        coalesce(nullif(regexp_extract(code, '^[^/]*/+(.*)', 1), ''), text_value, numeric_value::VARCHAR, 'yes')
            AS stated
    FROM cells
    WHERE time IS NULL OR is_personal(code)
),

traits AS (
    SELECT subject, map(list(key), list(stated)) AS attributes
    FROM (
        SELECT subject, key, min(stated) AS stated
        FROM personal
        WHERE key NOT IN ('meds_birth', 'meds_death', 'gender', 'sex', '')
        GROUP BY ALL
    )
    GROUP BY ALL
)

SELECT *
FROM (
    SELECT
        subject AS patient_id,
        min(line) AS line,
        min(time) FILTER (key = 'meds_birth') AS birth_date,
        min(time) FILTER (key = 'meds_death') AS death_date,
        min(stated) FILTER (key IN ('gender', 'sex')) AS sex
    FROM personal
    GROUP BY ALL
)
LEFT JOIN traits ON subject = patient_id
