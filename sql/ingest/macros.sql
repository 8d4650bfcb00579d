-- How text becomes times, numbers and names. Each macro tries the usual spelling first, with no regex.

-- East Asian keyboards type full-width letters and digits, which mean the ordinary ones.
CREATE TEMP MACRO characters(first, last) AS
    array_to_string(list_transform(generate_series(first, last), lambda point: chr(point::INTEGER)), '');
CREATE TEMP MACRO narrow(cell) AS
    CASE WHEN cell > '~' THEN translate(cell, characters(65281, 65374), characters(33, 126)) ELSE cell END;

-- Padding is spaces, no-break spaces, or the NULs that bulk-copy tools write.
CREATE TEMP MACRO trimmed(cell) AS
    CASE
        WHEN cell < '!' OR cell > '~' OR cell[-1] NOT BETWEEN '!' AND '~'
            THEN nullif(nullif(trim(narrow(cell), e' \t\r\n' || chr(160) || chr(0)), ''), 'NULL')
        WHEN cell = 'NULL' OR cell = 'null' OR cell = '\N' THEN NULL
        ELSE cell
    END;

-- A data frame with a gap turns whole numbers into floats, and an id of 7.0 is still 7.
CREATE TEMP MACRO whole(id) AS
    CASE WHEN ends_with(id, '.0') THEN regexp_replace(id, '^(-?\d+)\.0$', '\1') ELSE id END;

-- Other programs' words for a missing value. Codes and names are spared, since NA is also sodium.
CREATE TEMP MACRO known(cell) AS
    CASE
        WHEN cell >= '0' AND cell < 'N' THEN cell
        WHEN cell NOT IN ('NA', 'N/A', 'n/a', '#N/A', 'NaN', 'nan', 'NaT', '<NA>', '.', '-') THEN cell
    END;

-- A time keeps its wall clock, unless it has an offset and the extract has a zone.
CREATE TEMP MACRO iso_time(written, zone) AS
    CASE
        WHEN zone IS NOT NULL AND regexp_matches(written, ':\d\d(\.\d+)? ?(Z|UTC|[+-]\d\d(:?\d\d)?)$')
            THEN timezone(zone, try_cast(regexp_replace(written, ' ([+-])', '\1') AS TIMESTAMPTZ))
        ELSE try_cast(written AS TIMESTAMP)
    END;

-- The cast would drop a PM, and take 01/02/20 for a day in the year 1.
CREATE TEMP MACRO is_iso(written) AS
    written LIKE '____-__-__%' AND written[-1] NOT IN ('M', 'm');

CREATE TEMP MACRO clock_time(clock) AS
    CASE
        WHEN clock = '' THEN TIME '00:00'
        WHEN clock ILIKE '%m' THEN try_strptime(
            replace(clock, ' ', ''), ['%I:%M%p', '%I:%M:%S%p', '%I:%M:%S.%f%p']
        )::TIME
        ELSE try_cast(clock AS TIME)
    END;

-- A year of two digits could lie in either century, so it is no date.
CREATE TEMP MACRO day_readings(day) AS
    CASE
        WHEN regexp_matches(day, '^\d\d?[-/.]\d\d?[-/.]\d{4}$') THEN {
            day_first: try_strptime(translate(day, '-.', '//'), '%d/%m/%Y'),
            month_first: try_strptime(translate(day, '-.', '//'), '%m/%d/%Y'),
            certain: NULL::TIMESTAMP
        }
        WHEN regexp_matches(day, '^(\d{8}|\d{4}\D.*|.*\D\d{4})$') THEN {
            day_first: NULL::TIMESTAMP,
            month_first: NULL::TIMESTAMP,
            certain: try_strptime(
                regexp_replace(regexp_replace(day, '(\d)(st|nd|rd|th)', '\1'), '[-/., ]+', ' ', 'g'),
                ['%Y %m %d', '%Y%m%d', '%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y', '%d%b%Y']
            )
        }
    END;

CREATE TEMP MACRO settled(day, clock, date_order) AS {
    time: coalesce(day.certain, CASE date_order
        WHEN 'day_first' THEN day.day_first
        WHEN 'month_first' THEN day.month_first
        ELSE coalesce(day.day_first, day.month_first)
    END)::DATE + clock,
    date_order: CASE
        WHEN date_order IS NOT NULL OR day.day_first IS NOT DISTINCT FROM day.month_first THEN NULL
        WHEN day.month_first IS NULL THEN 'day_first'
        WHEN day.day_first IS NULL THEN 'month_first'
        ELSE 'either'
    END
};

-- A time in any other spelling, with the order of day and month that it shows. Lists of one name a value.
CREATE TEMP MACRO spelt_time(written, date_order) AS
    [
        settled(part.day, part.clock, date_order)
        FOR part IN [
            {day: day_readings(text.day), clock: clock_time(text.clock)}
            FOR text IN [regexp_extract(written, '^(.*?)(?:[ T:,]+(\d\d?:\d\d.*))?$', ['day', 'clock'])]
        ]
    ][1];

CREATE TEMP MACRO read_time(written, date_order, zone) AS
    CASE
        WHEN is_iso(written) THEN {time: iso_time(written, zone), date_order: NULL::VARCHAR}
        WHEN written IS NOT NULL THEN spelt_time(written, date_order)
    END;

CREATE TEMP MACRO time_fault(what, written) AS
    CASE
        WHEN written IS NULL THEN 'no ' || what
        WHEN regexp_matches(written, '^\d\d?[-/. ]\w+[-/. ]\d\d( |$)') THEN what || ' has a two-digit year'
        WHEN regexp_full_match(written, '\d{4,5}([.,]\d+)?') THEN what || ' is a number, not a date'
        ELSE what || ' is not a date'
    END;

-- The time at an age, from a nominal birth date.
CREATE TEMP MACRO time_at_age(birth_date, years, months, days) AS
    try(birth_date::DATE + round(coalesce(
        try_cast(days AS DOUBLE),
        try_cast(replace(months, ',', '.') AS DOUBLE) * 365.25 / 12,
        try_cast(replace(years, ',', '.') AS DOUBLE) * 365.25
    ) + CASE WHEN days IS NULL THEN 0.49 ELSE 0 END)::INTEGER)::VARCHAR;

-- A result's comparator, its digits with their marks, and a per cent sign. All empty for text.
CREATE TEMP MACRO result_parts(written) AS
    regexp_extract(
        replace(replace(replace(written, '≤', '<='), '≥', '>='), '−', '-'),
        '^([<>]=?|=)?\s*([-+]?(?:\d{1,3}(?:[\pZ''’]\d{3})+[\d.,]*|[\d.,]+)(?:[eE][-+]?\d+)?)\pZ*(%)?$',
        ['comparator', 'digits', 'unit']
    );

-- The decimal mark that a number shows. 1,234 and 1.234 show none: either mark may group thousands.
CREATE TEMP MACRO shown_mark(digits) AS
    CASE
        WHEN regexp_matches(digits, '^[-+]?[1-9]\d{0,2}[.,]\d{3}$') THEN 'either'
        WHEN regexp_matches(digits, '^[-+]?([^.,]*|\d{1,3}(,\d{3})+)\.[^.,]*$|^[-+]?\d{1,3}(,\d{3})+$') THEN '.'
        WHEN regexp_matches(digits, '^[-+]?([^.,]*|\d{1,3}(\.\d{3})+),[^.,]+$|^[-+]?\d{1,3}(\.\d{3})+$') THEN ','
    END;

CREATE TEMP MACRO spelt_number(digits, file_mark) AS
    try_cast(
        CASE replace(coalesce(shown_mark(digits), ''), 'either', coalesce(file_mark, ''))
            WHEN '.' THEN regexp_replace(digits, '[\pZ''’,]', '', 'g')
            WHEN ',' THEN replace(regexp_replace(digits, '[\pZ''’.]', '', 'g'), ',', '.')
            ELSE regexp_replace(digits, '[\pZ''’]', '', 'g')
        END AS DOUBLE
    );

CREATE TEMP MACRO our_system(written, spellings, systems) AS
    CASE
        WHEN written IN ('LOINC', 'ICD10CM', 'ICD9CM', 'RxNorm', 'SNOMED', 'local', 'CPT4') THEN written
        WHEN known(written) IS NOT NULL THEN coalesce(
            systems[list_position(spellings, regexp_replace(lower(written), '[^a-z0-9]', '', 'g'))],
            nfc_normalize(lower(written))
        )
    END;

CREATE TEMP MACRO has_loinc_form(code) AS
    code LIKE '%_-_' AND try_cast(replace(code, '-', '') AS UINTEGER) IS NOT NULL;
