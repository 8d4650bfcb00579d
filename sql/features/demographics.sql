-- Age at the cutoff, and a flag for each attribute's value. An attribute that is a number stays one.
-- One row per feature row and feature.
WITH described AS (
    SELECT row_id, name, lower(attribute(sex, attributes, name)) AS written
    FROM feature_rows
    JOIN patients USING (patient_id)
    CROSS JOIN unnest($attributes) AS wanted (name)
),

typed AS (
    SELECT *, CASE WHEN name NOT IN ('clinic', 'race') AND isfinite(TRY_CAST(written AS FLOAT)) THEN written::DOUBLE END AS number
    FROM described
)

SELECT row_id, 'age' AS feature, 'value' AS kind, age_years(birth_date, cutoff)::DOUBLE AS value
FROM feature_rows
JOIN patients USING (patient_id)
UNION ALL
SELECT
    row_id,
    CASE WHEN number IS NULL THEN name || '=' || coalesce(written, 'missing') ELSE name END,
    CASE WHEN number IS NULL THEN 'flag' ELSE 'value' END,
    coalesce(number, 1)
FROM typed
