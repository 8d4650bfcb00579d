-- The candidates with one of the allowed values of a patient attribute.
SELECT row_id
FROM candidates
JOIN patients USING (patient_id)
WHERE list_contains($allowed, lower(attribute(sex, attributes, $name)))
