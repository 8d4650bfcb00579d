-- A table with one column for each measure. One row per filled cell, or one for a row with none.
WITH filled AS (
    SELECT *, [result FOR result IN results IF known(result.value) IS NOT NULL] AS given FROM cells
)

SELECT
    line,
    patient_id,
    coalesce(time, time_at_age(nominal_birth_date, age_years, age_months, age_days)) AS time,
    domain,
    coalesce(result.system, table_system) AS system,
    result.code,
    result.value,
    coalesce(result.unit, unit) AS unit,
    coalesce(fault, CASE WHEN result IS NULL THEN 'no value in any measure' END) AS fault
FROM (SELECT *, unnest(if(fault IS NULL AND len(given) > 0, given, [NULL])) AS result FROM filled)
