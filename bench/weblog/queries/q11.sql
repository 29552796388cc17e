-- vary: 30 minutes | 20 minutes | 40 minutes | 50 minutes
SELECT count(*), count(DISTINCT userid) FROM (SELECT userid, eventtime - lag(eventtime) OVER (PARTITION BY
    userid ORDER BY eventtime, watchid) AS gap FROM hits) s WHERE gap IS NULL OR gap > interval '30 minutes';
