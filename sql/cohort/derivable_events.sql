-- The moments at which a derived measure can first be computed on a day.
-- One row per patient and day with a value for every input. Its value waits for the cut and for smoothing.
WITH firsts AS (
    SELECT patient_id, concept, time::DATE AS day, min(time) AS time
    FROM concept_events
    WHERE list_contains($inputs, concept) AND value IS NOT NULL
    GROUP BY ALL
)

SELECT $concept AS concept, patient_id, max(time) AS time
FROM firsts
GROUP BY patient_id, day
HAVING count(*) = len($inputs)
