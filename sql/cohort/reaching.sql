-- A concept's events, each with the moment by which the concept has been on `dates` distinct dates,
-- counting from that event. An as-of join to this answers "how many dates in a span" without a range join.
WITH of_concept AS NOT MATERIALIZED (
    SELECT patient_id, time FROM concept_events WHERE concept = $concept
),

days AS (
    SELECT
        patient_id,
        time::DATE AS day,
        lead(min(time), $dates - 1) OVER (PARTITION BY patient_id ORDER BY time::DATE) AS reached_time
    FROM of_concept
    WHERE $dates > 1
    GROUP BY patient_id, time::DATE
)

SELECT patient_id, time, time AS reached_time FROM of_concept WHERE $dates = 1
UNION ALL
SELECT of_concept.patient_id, time, reached_time
FROM of_concept
JOIN days ON days.patient_id = of_concept.patient_id AND day = time::DATE
