-- A site's drug classes or groups of codes. One row per code and group; a drug may be given by name.
SELECT
    CASE WHEN code IS NOT NULL THEN coalesce(system, table_system) END AS system,
    coalesce(code, lower(name)) AS code,
    'class' AS relation,
    coalesce(class, "group") AS parent_code,
    coalesce(class, "group") AS parent_name
FROM cells
WHERE fault IS NULL
