-- Table 1: each feature among the rows with and without the outcome, and their standardised difference.
-- One row per feature. A flag's or count's mean is over all rows, and a value's over those that have it.
WITH cells AS (
    SELECT patient_id, cohort.label AS outcome, feature, dictionary.label, family, kind, value
    FROM cohort
    JOIN feature_rows USING (patient_id, cutoff)
    JOIN feature_values USING (row_id)
    JOIN dictionary USING (feature)
    WHERE NOT is_extra
    UNION ALL
    -- These describe the cohort, and a matched one's balance, even where no model uses them.
    SELECT patient_id, label, name || '=' || written, name || ': ' || written, 'demographics', 'flag', 1
    FROM (
        SELECT patient_id, label, name, lower(attributes[name]) AS written
        FROM cohort
        JOIN patients USING (patient_id)
        CROSS JOIN unnest($attributes::VARCHAR[]) AS wanted (name)
    )
    WHERE written IS NOT NULL
),

sizes AS (
    SELECT label AS outcome, count(*) AS n_all FROM cohort GROUP BY label
),

sums AS (
    SELECT
        feature, label, family, kind, outcome,
        count(*) AS n_rows,
        count(DISTINCT patient_id) AS n_patients,
        CASE WHEN kind = 'value' THEN count(*) ELSE any_value(n_all) END AS n_averaged,
        steady(fsum(value) / n_averaged) AS mean,
        round(greatest(fsum(value * value) - n_averaged * mean * mean, 0) / greatest(n_averaged - 1, 1), 6) AS variance
    FROM cells
    JOIN sizes USING (outcome)
    GROUP BY feature, label, family, kind, outcome
),

sides AS (
    SELECT
        feature, label, family, kind,
        CASE WHEN kind != 'value' THEN 0 END AS absent,
        coalesce(max(n_rows) FILTER (outcome = 1), 0) AS n_cases,
        coalesce(max(n_rows) FILTER (outcome = 0), 0) AS n_others,
        coalesce(max(n_patients) FILTER (outcome = 1), 0) AS n_case_patients,
        coalesce(max(n_patients) FILTER (outcome = 0), 0) AS n_other_patients,
        coalesce(max(mean) FILTER (outcome = 1), absent) AS case_mean,
        coalesce(max(mean) FILTER (outcome = 0), absent) AS other_mean,
        sqrt(coalesce(max(variance) FILTER (outcome = 1), absent)) AS case_sd,
        sqrt(coalesce(max(variance) FILTER (outcome = 0), absent)) AS other_sd
    FROM sums
    GROUP BY feature, label, family, kind
)

SELECT
    * EXCLUDE (absent),
    (case_mean - other_mean) / nullif(sqrt((case_sd ** 2 + other_sd ** 2) / 2), 0) AS standardised_difference
FROM sides
ORDER BY feature
