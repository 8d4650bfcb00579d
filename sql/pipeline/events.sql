-- The events of the patients who need features. The gate, not this, decides what each row sees.
SELECT *
FROM all_events
SEMI JOIN featured_patients USING (patient_id)
