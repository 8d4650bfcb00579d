-- On how many dates each candidate has a concept, in the span that the `searches` view gives them.
SELECT row_id, count(DISTINCT time::DATE) AS n_dates
FROM searches
LEFT JOIN (FROM concept_events WHERE concept = $concept) AS found
    ON found.patient_id = searches.patient_id AND time BETWEEN search_start AND search_end
GROUP BY row_id
ORDER BY row_id
