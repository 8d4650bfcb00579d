-- What became of each candidate after the index. One row per candidate; only labels may read this.
WITH awaited AS (
    SELECT
        row_id,
        patient_id,
        index_time,
        end_of_day(death_date) AS death_time,
        CASE
            WHEN $until_age IS NULL THEN span_end(index_time, $horizon)
            ELSE birth_date + to_years($until_age::INTEGER) - INTERVAL 1 MICROSECOND
        END AS horizon_end,
        coalesce(birth_date + to_years($needs_from_age::INTEGER), index_time + INTERVAL 1 MICROSECOND) AS needs_start
    FROM candidates
    JOIN patients USING (patient_id)
),

needed AS (
    SELECT patient_id, time
    FROM concept_events
    JOIN (SELECT patient_id, min(needs_start) AS earliest FROM awaited GROUP BY patient_id) USING (patient_id)
    WHERE concept = $needs AND time >= earliest
),

-- Of a patient's observation periods, the latest to have begun by the index is the one that counts.
period_ends AS (
    SELECT row_id, end_of_day(coalesce(max(end_date) FILTER (start_date <= index_time), min(index_time) - INTERVAL 1 DAY)) AS period_end
    FROM awaited
    JOIN periods USING (patient_id)
    GROUP BY row_id
)

SELECT
    row_id,
    index_time,
    horizon_end,
    death_time,
    span_end(horizon_end, $margin)::DATE <= $end_date AS is_in_extract,
    horizon_end > index_time AS has_horizon,
    CASE
        WHEN outcome.time <= horizon_end
            AND awaited.patient_id NOT IN (SELECT patient_id FROM concept_events WHERE concept = $unless)
            THEN outcome.time
    END AS outcome_time,
    coalesce(needed.time <= horizon_end OR needed.time IS NOT NULL AND $needs_from_age IS NOT NULL, false) AS has_needed,
    coalesce(period_end, last_time + span_interval($grace), index_time) AS follow_up_end
FROM awaited
LEFT JOIN records USING (patient_id)
LEFT JOIN period_ends USING (row_id)
ASOF LEFT JOIN (FROM concept_events WHERE concept = $outcome) AS outcome
    ON outcome.patient_id = awaited.patient_id AND outcome.time > index_time
ASOF LEFT JOIN needed
    ON needed.patient_id = awaited.patient_id AND needed.time >= needs_start
ORDER BY row_id
