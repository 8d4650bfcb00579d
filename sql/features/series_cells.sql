-- The `series` shape, long: each measure's mean in each step, counted back from the one with the cutoff.
-- One row per feature row, measure and step with a value.
SELECT
    row_id,
    item AS measure,
    CASE $step
        WHEN 'week' THEN date_diff('day', date_trunc('week', time), date_trunc('week', cutoff)) // 7
        WHEN 'year of age' THEN age_years(birth_date, cutoff) - age_years(birth_date, time)
        WHEN 'months' THEN (date_diff('month', time, cutoff) - (cutoff::DATE - to_months(date_diff('month', time, cutoff)::INTEGER) < time::DATE)::INTEGER) // $size
        WHEN 'days' THEN date_diff('day', time, cutoff) // $size
        ELSE (epoch_us(cutoff) - epoch_us(time)) // ($size::BIGINT * 1000000)
    END::INTEGER AS steps_back,
    steady(favg(value)) AS value
FROM visible_events
JOIN uses USING (use_id)
JOIN items USING (item_id)
JOIN (SELECT row_id, birth_date FROM feature_rows JOIN patients USING (patient_id)) USING (row_id)
WHERE shape = 'series' AND value IS NOT NULL
GROUP BY ALL
HAVING steps_back < $n_steps
