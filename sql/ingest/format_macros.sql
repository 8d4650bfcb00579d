-- What the readers of the standard formats share.

-- The standard formats' words for a kind of encounter, in ours.
CREATE TEMP MACRO encounter_type(written) AS
    CASE
        WHEN lower(written) IN ('amb', 'ambulatory', 'wellness', 'outpatient') THEN 'office'
        WHEN lower(written) IN ('imp', 'acute', 'nonac', 'obsenc', 'ss') THEN 'inpatient'
        WHEN lower(written) = 'emer' THEN 'emergency'
        WHEN lower(written) IN ('vr', 'virtual') THEN 'telephone'
        WHEN lower(written) = 'hh' THEN 'home'
        WHEN lower(written) = 'urgentcare' THEN 'urgent care'
        ELSE written
    END;

-- Smoking status is social history whatever its category, and many exports give none.
CREATE TEMP MACRO result_domain(category, code) AS
    CASE WHEN category IN ('social-history', 'survey') OR code = '72166-2' THEN 'social' ELSE 'measurement' END;

-- MIMIC's outpatient results. A blood pressure such as 120/80 holds two, told apart by `part`.
CREATE TEMP MACRO omr_items() AS TABLE
    FROM (VALUES
        ('Height (Inches)', '8302-2', 'in', NULL),
        ('Weight (Lbs)', '29463-7', 'lb', NULL),
        ('BMI (kg/m2)', '39156-5', 'kg/m2', NULL),
        ('BMI', '39156-5', 'kg/m2', NULL),
        ('Blood Pressure', '8480-6', 'mmHg', 1),
        ('Blood Pressure', '8462-4', 'mmHg', 2),
        ('Blood Pressure Sitting', '8480-6', 'mmHg', 1),
        ('Blood Pressure Sitting', '8462-4', 'mmHg', 2)
    ) AS items(result_name, loinc, omr_unit, part);

-- MIMIC blanks a result's text with underscores, and gives a bound's number without its comparator.
CREATE TEMP MACRO number_or_text(number, written) AS
    CASE
        WHEN starts_with(written, '<') OR starts_with(written, '>') THEN written
        ELSE coalesce(known(number), nullif(written, '___'))
    END;

-- MEDS: the rows that describe the subject, and are no event.
CREATE TEMP MACRO is_personal(code) AS
    starts_with(code, 'MEDS_BIRTH') OR starts_with(code, 'MEDS_DEATH')
    OR starts_with(code, 'Gender/') OR starts_with(code, 'GENDER/')
    OR starts_with(code, 'Race/') OR starts_with(code, 'Ethnicity/');

-- OMOP: the ids of the measures and units that we know, for an extract with no vocabulary.
CREATE TEMP MACRO built_in_concepts() AS TABLE
    SELECT id::VARCHAR AS concept_id, 'LOINC' AS vocabulary_id, code AS concept_code FROM (VALUES
        (3004410, '4548-4'), (3005673, '17856-6'), (40762352, '59261-8'), (3036277, '8302-2'),
        (3025315, '29463-7'), (3013762, '3141-9'), (3038553, '39156-5'), (3004249, '8480-6'),
        (3012888, '8462-4'), (3027018, '8867-4'), (3024171, '9279-1'), (3020891, '8310-5'),
        (3000483, '2339-0'), (3004501, '2345-7'), (3037110, '1558-6'), (3007070, '2085-9'),
        (3028437, '2089-1'), (3028288, '13457-7'), (3009966, '18262-6'), (3027114, '2093-3'),
        (3022192, '2571-8'), (3016723, '2160-0'), (3051825, '38483-4'), (43054909, '72166-2')
    ) AS measures(id, code)
    UNION ALL
    SELECT id::VARCHAR, 'UCUM', code FROM (VALUES
        (8554, '%'), (9579, 'mmol/mol'), (8582, 'cm'), (9546, 'm'), (9330, '[in_us]'), (9327, '[in_i]'),
        (9529, 'kg'), (8504, 'g'), (8739, '[lb_av]'), (9531, 'kg/m2'), (8876, 'mm[Hg]'), (8541, '/min'),
        (586323, 'Cel'), (9289, '[degF]'), (8840, 'mg/dL'), (8753, 'mmol/L'), (8749, 'umol/L')
    ) AS units(id, code);

-- OMOP's datetime is optional, and holds a placeholder at some sites, so it counts only on its own date.
CREATE TEMP MACRO omop_time(day, moment) AS
    CASE WHEN day IS NULL OR moment[:10] = day[:10] THEN moment ELSE day END;

CREATE TEMP MACRO visit_type(concept_id) AS
    CASE
        WHEN concept_id IN ('9202', '581477', '38004207') THEN 'office'
        WHEN concept_id IN ('9201', '262', '8717', '32037', '581385') THEN 'inpatient'
        WHEN concept_id IN ('9203', '8870') THEN 'emergency'
        WHEN concept_id IN ('5083', '722455') THEN 'telephone'
        WHEN concept_id = '581476' THEN 'home'
    END;

CREATE TEMP MACRO before_icd10(day) AS coalesce(try_cast(day AS DATE) < DATE '2015-10-01', false);

-- With no vocabulary, a diagnosis's system is read from its form. V and E codes exist in both ICDs: they are
-- ICD-9 if their concept id lies in its block or, lacking an id, if they predate the US change of 2015.
CREATE TEMP MACRO diagnosis_system(code, source_concept_id, is_early) AS
    CASE
        WHEN regexp_full_match(code, '\d{3}(\.?\d\d?)?') THEN 'ICD9CM'
        WHEN regexp_full_match(code, '(V\d\d|E[089]\d\d)(\.?\d\d?)?') AND coalesce(
            nullif(try_cast(source_concept_id AS BIGINT), 0) BETWEEN 44819000 AND 44838999,
            is_early
        ) THEN 'ICD9CM'
        WHEN regexp_full_match(code, '[A-Z]\d[0-9A-Z](\.?[0-9A-Z]{1,4})?') THEN 'ICD10CM'
        WHEN regexp_full_match(code, '[1-9]\d{2,14}[01]0\d') THEN 'SNOMED'
    END;

-- FHIR: the id in a reference, which may be relative, absolute, versioned or a URN.
CREATE TEMP MACRO referenced_id(reference) AS
    nullif(regexp_extract(reference, '([^/:#]+)(/_history/[^/]*)?$', 1), '');

-- A CodeableConcept's first coding in a standard system, or else its first, or else its text.
CREATE TEMP MACRO best_coding(concept) AS
    [
        {
            system: coding ->> 'system',
            code: coalesce(coding ->> 'code', lower(concept ->> 'text')),
            name: coalesce(coding ->> 'display', concept ->> 'text')
        }
        FOR coding IN [coalesce(
            [
                c FOR c IN json_extract(concept, '$.coding[*]')
                IF regexp_matches(c ->> 'system', 'icd-(9|10)|loinc|rxnorm')
            ][1],
            [c FOR c IN json_extract(concept, '$.coding[*]') IF regexp_matches(c ->> 'system', 'snomed|cpt')][1],
            json_extract(concept, '$.coding[0]')
        )]
    ][1];

-- Why a resource records nothing that happened.
CREATE TEMP MACRO status_fault(status) AS
    CASE
        WHEN status = 'entered-in-error' THEN 'entered in error'
        WHEN status = 'refuted' THEN 'refuted'
        WHEN status IN ('cancelled', 'not-done', 'not-taken', 'planned', 'draft', 'preparation', 'intended')
            THEN 'planned or cancelled'
    END;

CREATE TEMP MACRO us_core(patient, trait) AS
    [
        coalesce(extension ->> '$.extension[0].valueCoding.display', extension ->> '$.extension[0].valueString')
        FOR extension IN json_extract(patient, '$.extension[*]')
        IF ends_with(extension ->> 'url', 'us-core-' || trait)
    ][1];
