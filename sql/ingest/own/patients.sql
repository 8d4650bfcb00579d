-- The patients table in our layout. One row per source row.
SELECT * REPLACE (coalesce(nominal_birth_date, birth_date) AS birth_date) FROM cells
