-- The points that are smoothed or combined: one per row, measure and day, timed at the day's last value.
SELECT row_id, concept, time::DATE AS day, max(time) AS time, steady(favg(value)) AS value
FROM visible_events
JOIN uses USING (use_id)
JOIN items USING (item_id)
WHERE value IS NOT NULL
GROUP BY row_id, concept, day
