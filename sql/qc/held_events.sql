-- The few events that cannot pass straight through: the rejected, children's heights and weights, and
-- those that may be duplicates. One row per raw event.
SELECT * EXCLUDE (time_reason, fact_hash)
FROM checked_events
WHERE reason IS NOT NULL OR is_growth OR fact_hash IN (FROM repeated_hashes)
