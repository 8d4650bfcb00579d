-- Smoothed and derived values. They were made from what the gate passed, for this row alone.
SELECT row_id AS first_row, row_id AS last_row, use_id, time, value
FROM curves
JOIN items USING (concept)
JOIN uses USING (item_id)
JOIN row_spans USING (row_id, look_back_id)
WHERE is_curve AND time >= start
