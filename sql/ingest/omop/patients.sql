-- OMOP's persons, with their earliest recorded death. One row per source row.
-- A missing month or day of birth is taken as the first, so that no infant's event precedes it.
SELECT
    line,
    person_id AS patient_id,
    CASE
        WHEN known(day_of_birth) IS NULL AND birth_datetime LIKE year_of_birth || '-%' THEN birth_datetime[:10]
        WHEN known(year_of_birth) IS NULL THEN birth_datetime
        ELSE printf(
            '%04d-%02d-%02d',
            try_cast(year_of_birth AS INTEGER),
            coalesce(nullif(try_cast(month_of_birth AS INTEGER), 0), 1),
            coalesce(nullif(try_cast(day_of_birth AS INTEGER), 0), 1)
        )
    END AS birth_date,
    CASE
        WHEN gender_concept_id = '8532' THEN 'female'
        WHEN gender_concept_id = '8507' THEN 'male'
        WHEN try_cast(gender_source_value AS DOUBLE) IS NULL THEN gender_source_value
    END AS sex,
    death_date,
    MAP {
        'clinic': nullif(care_site_id, '0'),
        'race': CASE race_concept_id
            WHEN '8527' THEN 'White'
            WHEN '8516' THEN 'Black or African American'
            WHEN '8515' THEN 'Asian'
            WHEN '8657' THEN 'American Indian or Alaska Native'
            WHEN '8557' THEN 'Native Hawaiian or Other Pacific Islander'
            ELSE race_source_value
        END,
        'ethnicity': CASE ethnicity_concept_id
            WHEN '38003563' THEN 'Hispanic or Latino'
            WHEN '38003564' THEN 'Not Hispanic or Latino'
        END
    } AS attributes,
    fault
FROM cells
LEFT JOIN (SELECT person_id, min(known(death_date)) AS death_date FROM deaths GROUP BY ALL) USING (person_id)
