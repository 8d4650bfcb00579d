-- One row per raw patient row, with the reason for rejecting it, if any.
-- Rows that share an id are one person, unless they disagree on who that is. Of two dates of death the
-- earlier stands, since that choice needs no later record.
WITH dated AS (
    SELECT
        *,
        coalesce(fault, CASE WHEN death_date < birth_date THEN 'death before birth' END) AS own_reason
    FROM raw_patients
),

people AS (
    SELECT
        patient_id,
        min(birth_date) <> max(birth_date) OR min(sex) <> max(sex) AS is_contradictory,
        min(death_date) AS first_death_date
    FROM dated
    WHERE own_reason IS NULL
    GROUP BY patient_id
)

SELECT
    dated.* EXCLUDE (fault, own_reason),
    CASE
        WHEN own_reason IS NOT NULL THEN own_reason
        WHEN is_contradictory THEN 'id repeated with another birth date or sex'
        WHEN death_date > first_death_date THEN 'id repeated with a later death date'
    END AS reason
FROM dated
LEFT JOIN people USING (patient_id)
