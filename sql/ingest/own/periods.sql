-- The observation periods in our layout. One row per source row.
FROM cells
