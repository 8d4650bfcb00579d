-- A source's observation periods, typed. One row per source row, in the order given, faulty or not.
WITH typed AS (
    SELECT
        *,
        read_time(start_date, $date_order::VARCHAR, $timezone::VARCHAR) AS opening,
        read_time(end_date, $date_order::VARCHAR, $timezone::VARCHAR) AS closing
    FROM facts
)

SELECT
    line,
    patient_id,
    opening.time::DATE AS start_date,
    opening.date_order AS start_date_order,
    closing.time::DATE AS end_date,
    closing.date_order AS end_date_order,
    CASE
        WHEN fault IS NOT NULL THEN fault
        WHEN patient_id IS NULL THEN 'no patient id'
        WHEN opening.time IS NULL THEN time_fault('start date', known(typed.start_date))
        WHEN closing.time IS NULL THEN time_fault('end date', known(typed.end_date))
    END AS fault
FROM typed
