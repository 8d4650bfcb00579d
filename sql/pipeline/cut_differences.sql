-- How many events up to the cutoffs QC treated otherwise when it could not see what came later.
WITH whole AS (
    SELECT patient_id, time, domain, system, code, value, unit, text
    FROM whole_events
    JOIN sampled USING (patient_id)
    WHERE time <= cutoff
),

cut AS (
    SELECT patient_id, time, domain, system, code, value, unit, text FROM events
)

SELECT count(*) AS n_differences
FROM ((FROM whole EXCEPT ALL FROM cut) UNION ALL (FROM cut EXCEPT ALL FROM whole))
