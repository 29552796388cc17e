-- Visits and their users: a visit starts after a pause of half an hour.
SELECT count(*), count(DISTINCT userid)
FROM (
    SELECT userid, eventtime - lag(eventtime) OVER (PARTITION BY userid ORDER BY eventtime, watchid) AS gap
    FROM hits) gaps
WHERE gap IS NULL OR gap > interval '30 minutes';
