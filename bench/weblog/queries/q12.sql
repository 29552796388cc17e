-- vary: 30 minutes | 20 minutes | 40 minutes | 50 minutes
SELECT visits, count(*) FROM (SELECT userid, max(visit) AS visits FROM (SELECT userid, sum(fresh) OVER
    (PARTITION BY userid ORDER BY eventtime, watchid) AS visit FROM (SELECT userid, eventtime, watchid, CASE
    WHEN eventtime - lag(eventtime) OVER (PARTITION BY userid ORDER BY eventtime, watchid) <= interval
    '30 minutes' THEN 0 ELSE 1 END AS fresh FROM hits) a) b GROUP BY 1) c GROUP BY 1 ORDER BY 1 LIMIT 20;
