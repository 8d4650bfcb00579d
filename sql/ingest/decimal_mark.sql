-- The decimal mark that a source's numbers show. One row; null if they show both or neither.
SELECT CASE WHEN min(mark) = max(mark) THEN min(mark) END AS mark
FROM (SELECT shown_mark(result_parts(value).digits) AS mark FROM (SELECT DISTINCT value FROM facts))
WHERE mark IN ('.', ',')
