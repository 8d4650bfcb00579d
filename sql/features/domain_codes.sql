-- The extract's codes in one domain. `key` is the same for every spelling of a code.
SELECT DISTINCT domain, system, code, name, system || ':' || code_key(domain, system, code) AS key
FROM codes
WHERE domain = $domain
