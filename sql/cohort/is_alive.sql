-- The candidates who are born and not dead at the cutoff, or at the index. One is alive on the day of death.
SELECT row_id
FROM candidates
JOIN patients USING (patient_id)
WHERE birth_date <= cutoff
    AND coalesce(death_date >= (CASE WHEN $at_index THEN index_time ELSE cutoff END)::DATE, true)
