-- What every query shares: the rules of time, and of what makes two codes the same.

-- Completed years. Someone born on 29 February has their birthday on the 28th in other years.
CREATE MACRO age_years(birth_date, moment) AS
    year(moment) - year(birth_date)
    - (birth_date + to_years((year(moment) - year(birth_date))::INTEGER) > moment)::INTEGER;

-- A span is {months, days, seconds}. The far end of one written in days or longer compares calendar
-- dates, and that of a shorter one exact times.
CREATE MACRO span_interval(span) AS
    to_months(span.months::INTEGER) + to_days(span.days::INTEGER) + to_seconds(span.seconds);

CREATE MACRO end_of_day(moment) AS
    moment::DATE + INTERVAL 1 DAY - INTERVAL 1 MICROSECOND;

-- The first moment inside (moment - span, moment].
CREATE MACRO span_start(moment, span) AS
    INTERVAL 1 MICROSECOND + CASE
        WHEN span.seconds > 0 THEN moment - span_interval(span)
        ELSE end_of_day(moment - span_interval(span))
    END;

-- The last moment inside (moment, moment + span].
CREATE MACRO span_end(moment, span) AS
    CASE
        WHEN span.seconds > 0 THEN moment + span_interval(span)
        ELSE end_of_day(moment + span_interval(span))
    END;

-- The spelling under which codes are compared: ICD's dot is optional, and letter case never matters.
-- A diagnosis written 42.80 is 042.80, and so is not 428.0.
CREATE MACRO code_key(domain, system, code) AS
    upper(CASE
        WHEN domain = 'diagnosis' AND system = 'ICD9CM' AND regexp_matches(code, '^\d{1,2}\.')
            THEN lpad(split_part(code, '.', 1), 3, '0') || split_part(code, '.', 2)
        WHEN starts_with(system, 'ICD') THEN replace(code, '.', '')
        ELSE code
    END);

-- A sum's last bits depend on the order of its rows. Rounding hides that, and the nudge keeps short
-- decimals off the rounding boundary.
CREATE MACRO steady(x) AS round(x + 3.7e-12, 9) + 0.0;

CREATE MACRO attribute(sex, attributes, name) AS
    CASE WHEN name = 'sex' THEN sex ELSE attributes[name] END;

-- A value on a limit is normal.
CREATE MACRO level(value, low, high) AS
    CASE WHEN value < low THEN 'low' WHEN value > high THEN 'high' WHEN value >= low THEN 'normal' END;

-- A name as lower-case words with a space on each side, so that containing one is matching whole words.
CREATE MACRO words(name) AS ' ' || trim(regexp_replace(lower(name), '[^\pL\pN]+', ' ', 'g')) || ' ';

CREATE MACRO days_between(earlier, later) AS (epoch_us(later) - epoch_us(earlier)) / 86400e6;

-- Repeats a result's row for each number of a run, both ends included.
CREATE MACRO each_row(first_row, last_row) AS unnest(generate_series(first_row, last_row))::INTEGER;
