-- One row per kept patient. An attribute on which their rows disagree is unknown, and is left out.
WITH entries AS (
    SELECT patient_id, unnest(map_keys(attributes)) AS key, unnest(map_values(attributes)) AS value
    FROM judged_patients
    WHERE reason IS NULL
),

agreed AS (
    SELECT patient_id, {'key': key, 'value': min(value)} AS entry
    FROM entries
    GROUP BY patient_id, key
    HAVING min(value) = max(value)
),

merged AS (
    SELECT patient_id, map_from_entries(list_sort(list(entry))) AS attributes
    FROM agreed
    GROUP BY patient_id
)

SELECT patient_id, birth_date, sex, death_date, coalesce(attributes, MAP {}) AS attributes
FROM named_patients
LEFT JOIN merged USING (patient_id)
WHERE is_kept
ORDER BY patient_id
