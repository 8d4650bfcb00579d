-- One row per distinct link from a code to its ancestor, ingredient or class.
SELECT DISTINCT system, code, relation, parent_system, parent_code, parent_name
FROM raw_code_links
ORDER BY ALL
