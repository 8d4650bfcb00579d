-- What a parsed file holds, and the first line on which its dates show each order. One row.
SELECT
    $source AS source,
    $outputs AS outputs,
    $first_line AS first_line,
    map($fixed::VARCHAR[], $fixed_values::VARCHAR[]) AS fixed,
    min(line) FILTER (date_order = 'day_first') AS day_first_line,
    min(line) FILTER (date_order = 'month_first') AS month_first_line,
    min(line) FILTER (date_order = 'either') AS either_line
FROM (SELECT coalesce(line, place + $first_line) AS line, date_order FROM dated WHERE date_order IS NOT NULL)
