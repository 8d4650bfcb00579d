-- One row per code of a known measure and spelling of its unit.
SELECT DISTINCT code, coalesce(unit, '') AS written_unit
FROM raw_events
WHERE system = 'LOINC' AND code IN (SELECT unnest($codes))
