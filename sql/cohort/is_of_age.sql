-- The candidates whose age at the index, in completed years, is in range.
SELECT row_id
FROM candidates
JOIN patients USING (patient_id)
WHERE age_years(birth_date, index_time) BETWEEN $youngest AND $oldest
