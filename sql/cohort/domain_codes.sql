-- What a concept that matches nothing may have meant: the extract's codes in one domain, or in all.
-- A rare code could point to a person, and is never suggested.
SELECT system, code
FROM codes
WHERE domain = coalesce($domain, domain)
GROUP BY system, code
HAVING sum(n_events) > $small
ORDER BY system, code
