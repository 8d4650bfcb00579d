-- The events that each concept means.
-- One row per concept and event. A bound such as "<10" meets a limit only if every value it allows does.
SELECT concept, patient_id, time, value, text
FROM events
JOIN concept_codes
    ON concept_codes.domain = events.domain
    AND concept_codes.system = events.system
    AND concept_codes.code = events.code
    AND concept_codes.name IS NOT DISTINCT FROM events.name
JOIN concept_limits USING (concept)
WHERE (at_least IS NULL OR value >= at_least AND coalesce(comparator, '>') LIKE '>%')
    AND (above IS NULL OR (value > above OR value = above AND comparator = '>') AND coalesce(comparator, '>') LIKE '>%')
    AND (at_most IS NULL OR value <= at_most AND coalesce(comparator, '<') LIKE '<%')
    AND (below IS NULL OR (value < below OR value = below AND comparator = '<') AND coalesce(comparator, '<') LIKE '<%')
    AND (texts IS NULL OR list_contains(texts, lower(text)))
    AND (only_unit IS NULL OR lower(unit) = only_unit)
