-- Each cohort row with the groups by which results are broken down. Age is at the index.
WITH aged AS (
    SELECT *, age_years(birth_date, index_time) AS age FROM cohort JOIN patients USING (patient_id)
)

SELECT
    row,
    patient_id,
    index_time,
    label,
    weight,
    match_set,
    sex,
    CASE
        WHEN age < 18 THEN '0 to 17'
        WHEN age < 50 THEN '18 to 49'
        WHEN age < 65 THEN '50 to 64'
        WHEN age < 80 THEN '65 to 79'
        ELSE '80 or older'
    END AS age_band,
    attributes['race'] AS race,
    attributes['clinic'] AS clinic
FROM aged
