-- One row per kept event, in no set order: those that were not held, then those held and cleared.
SELECT patient_id, time, domain, system, code, name, value, comparator, unit, text
FROM checked_events
WHERE reason IS NULL AND NOT is_growth AND fact_hash NOT IN (FROM repeated_hashes)

UNION ALL

SELECT patient_id, time, domain, system, code, name, value, comparator, unit, text
FROM judged_events
WHERE outcome = 'kept'
