-- Children by the CDC class of their last BMI in the window. One row per class and label.
SELECT bmi_class, label, count(*) AS n_rows
FROM cohort
ASOF JOIN (FROM growth WHERE bmi_class IS NOT NULL) AS classed
    ON classed.patient_id = cohort.patient_id AND time <= cutoff
WHERE time >= start
GROUP BY bmi_class, label
ORDER BY bmi_class, label
