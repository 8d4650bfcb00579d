-- The candidates with a concept on enough dates in the span that `searches` gives them.
WITH bounds AS (
    SELECT patient_id, min(search_start) AS earliest, max(search_end) AS latest FROM searches GROUP BY patient_id
),

-- An as-of join sorts its events, so those that no search could find are dropped first.
found AS (
    SELECT patient_id, time, reached_time
    FROM reaching
    JOIN bounds USING (patient_id)
    WHERE time >= earliest AND reached_time <= latest
)

SELECT row_id
FROM searches
ASOF JOIN found ON found.patient_id = searches.patient_id AND found.time >= search_start
WHERE reached_time <= search_end
