-- A source's events, typed. One row per fact, in the order given, faulty or not.
WITH placed AS (
    SELECT
        * REPLACE (
            our_system(system, $spellings, $systems) AS system,
            nfc_normalize(code) AS code,
            nfc_normalize(replace(name, chr(160), ' ')) AS name,
            known(value) AS value
        ),
        CASE
            WHEN typeof(facts.time) = 'TIMESTAMP' THEN try_cast(facts.time AS TIMESTAMP)
            WHEN is_iso(facts.time::VARCHAR) THEN iso_time(facts.time::VARCHAR, $timezone::VARCHAR)
        END AS iso,
        CASE
            WHEN $decimal_mark::VARCHAR = ',' AND contains(value, '.') THEN NULL
            WHEN NOT contains(value, '_') THEN try_cast(value AS DOUBLE)
        END AS plain_number
    FROM facts
),

-- Only the rows that are written in some other way pay for a regex.
respelt AS (
    SELECT
        *,
        CASE WHEN iso IS NULL AND time IS NOT NULL THEN spelt_time(time::VARCHAR, $date_order::VARCHAR) END
            AS spelt,
        CASE WHEN plain_number IS NULL AND (value < 'A' OR value > '~') THEN result_parts(value) END AS parts,
        -- A site's code is never looked up in a standard system, where the same digits mean something else.
        CASE WHEN len($site_codes::VARCHAR[]) > 0 AND (system IS NULL OR system = lower(system))
            THEN list_position($site_codes::VARCHAR[], lower(coalesce(code, name)))
        END AS mapping
    FROM placed
),

typed AS (
    SELECT
        *,
        coalesce(iso, spelt.time) AS moment,
        CASE
            WHEN isfinite(plain_number) THEN plain_number
            WHEN parts.digits != '' THEN spelt_number(parts.digits, $decimal_mark::VARCHAR)
        END AS number,
        CASE
            WHEN mapping IS NOT NULL THEN ($our_codes::VARCHAR[])[mapping]
            WHEN domain = 'encounter' THEN coalesce(lower(known(code)), 'encounter')
            WHEN domain = 'medication' AND known(code) IS NULL THEN lower(name)
            WHEN system IN ('RxNorm', 'SNOMED') THEN whole(code)
            ELSE code
        END AS our_code,
        CASE
            WHEN mapping IS NOT NULL THEN our_system(($our_systems::VARCHAR[])[mapping], $spellings, $systems)
            WHEN domain = 'medication' AND known(code) IS NULL THEN NULL
            ELSE system
        END AS stated_system
    FROM respelt
),

judged AS (
    SELECT
        line,
        patient_id,
        moment AS time,
        spelt.date_order::ENUM('day_first', 'month_first', 'either') AS time_order,
        domain,
        coalesce(
            stated_system,
            if(domain IN ('measurement', 'social') AND has_loinc_form(our_code), 'LOINC', 'local')
        ) AS system,
        our_code AS code,
        name,
        CASE WHEN isfinite(number) THEN number END AS value,
        CASE
            WHEN number IS NULL THEN NULL
            WHEN parts.comparator IN ('<', '<=', '>', '>=') THEN parts.comparator
            WHEN comparator IN ('<', '<=', '>', '>=') THEN comparator
        END::ENUM('<', '<=', '>', '>=') AS comparator,
        coalesce(
            CASE WHEN len($site_units::VARCHAR[]) > 0
                THEN ($our_units::VARCHAR[])[list_position($site_units::VARCHAR[], unit)]
            END,
            known(unit),
            nullif(parts.unit, ''),
            CASE WHEN mapping IS NOT NULL THEN ($default_units::VARCHAR[])[mapping] END
        ) AS unit,
        CASE
            WHEN domain = 'medication' THEN name
            WHEN number IS NULL OR NOT isfinite(number) THEN coalesce(typed.value, text)
        END AS text,
        CASE WHEN contains(parts.digits, ',') THEN shown_mark(parts.digits) IN (',', 'either') END AS has_comma,
        CASE
            WHEN fault IS NOT NULL THEN fault
            WHEN patient_id IS NULL THEN 'no patient id'
            WHEN moment IS NULL THEN time_fault('time', known(typed.time::VARCHAR))
            WHEN our_code IS NULL THEN 'no code'
            WHEN number IS NULL AND parts.digits != '' AND shown_mark(parts.digits) = 'either'
                THEN 'comma may be decimal or thousands: set decimal_mark'
        END AS fault
    FROM typed
)

-- A column that is the same in every row costs as much to store as any other, so the summary keeps it.
SELECT COLUMNS(lambda name: NOT list_contains($fixed::VARCHAR[], name)) FROM judged
