SELECT userid, (array_agg(watchid ORDER BY eventtime, watchid))[1], count(*) FROM hits GROUP BY 1 ORDER BY 3
    DESC, 1 LIMIT 20;
