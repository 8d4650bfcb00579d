-- What the gate passed to one batch of rows. Rows come in batches, to bound memory.
SELECT
    * REPLACE (greatest(first_row, getvariable('first_row')) AS first_row, least(last_row, getvariable('last_row')) AS last_row)
FROM sightings
WHERE first_row <= getvariable('last_row') AND last_row >= getvariable('first_row')
