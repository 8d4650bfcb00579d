-- A table of events in our layout. One row per source row.
SELECT
    * REPLACE (
        coalesce(time, time_at_age(nominal_birth_date, age_years, age_months, age_days)) AS time,
        coalesce(system, table_system) AS system,
        coalesce(code, type) AS code
    )
FROM cells
