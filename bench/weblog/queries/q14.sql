SELECT tenth, sum(n) FROM (SELECT n, ntile(10) OVER (ORDER BY n, userid) AS tenth FROM (SELECT userid,
    count(*) AS n FROM hits GROUP BY 1) u) t GROUP BY 1 ORDER BY 1;
