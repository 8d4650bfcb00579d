-- A source's patients, typed. One row per source row, in the order given, faulty or not.
WITH typed AS (
    SELECT
        *,
        read_time(birth_date, $date_order::VARCHAR, $timezone::VARCHAR) AS birth,
        read_time(death_date, $date_order::VARCHAR, $timezone::VARCHAR) AS death,
        coalesce(
            ($our_sexes::VARCHAR[])[list_position($site_sexes::VARCHAR[], lower(whole(sex)))],
            rtrim(lower(known(sex)), '.')
        ) AS stated_sex
    FROM facts
)

SELECT
    line,
    patient_id,
    birth.time::DATE AS birth_date,
    birth.date_order AS birth_date_order,
    CASE
        WHEN stated_sex IN ('f', 'female', 'woman', 'girl') THEN 'female'
        WHEN stated_sex IN ('m', 'male', 'man', 'boy') THEN 'male'
    END AS sex,
    fault IS NULL AND try_cast(stated_sex AS DOUBLE) IS NOT NULL AS is_sex_a_number,
    death.time::DATE AS death_date,
    death.date_order AS death_date_order,
    map_from_entries(
        list_sort([
            {key: entry.key, value: nfc_normalize(entry.value)}
            FOR entry IN map_entries(coalesce(attributes, MAP {}))
            IF known(entry.value) IS NOT NULL
        ])
    ) AS attributes,
    CASE
        WHEN fault IS NOT NULL THEN fault
        WHEN patient_id IS NULL THEN 'no patient id'
        WHEN birth.time IS NULL THEN time_fault('birth date', known(typed.birth_date))
        WHEN death.time IS NULL AND nullif(known(typed.death_date), 'None') IS NOT NULL
            THEN time_fault('death date', typed.death_date)
    END AS fault
FROM typed
