-- A sum that overflows raises its error even if nothing reads it.
CREATE TABLE t USING :am AS
SELECT n, n % 3 AS k, interval '100000000 years' AS months, interval '2000000000 days' AS days,
       interval '2000000000 hours' AS hours, 1e308::float8 AS d, 3e38::float4 AS r
FROM generate_series(1, 3000) n;
ANALYZE t;

SELECT k, sum(months) FROM t GROUP BY k HAVING count(*) = 2;
SELECT k, avg(days) FROM t GROUP BY k HAVING count(*) = 2;
SELECT k, sum(hours) FROM t GROUP BY ROLLUP (k) HAVING count(*) = 2;
SELECT k, sum(d) FROM t GROUP BY k HAVING count(*) = 2;
SELECT sum(r) FROM t HAVING count(*) = 2;
SELECT CASE WHEN count(*) = 2 THEN sum(months) END FROM t;
SELECT count(s) FROM (SELECT k, sum(d) AS s, count(*) AS c FROM t GROUP BY k) g JOIN t ON n = c * 9;
SELECT s FROM (SELECT n, sum(d) OVER (ORDER BY n) AS s FROM t) w WHERE n = 1;
SELECT s FROM (SELECT n, sum(days) OVER (ORDER BY n) AS s FROM t) w WHERE n = 1;

SET strata.fallback = off;
SELECT k, sum(d), sum(months), avg(hours) FROM t WHERE n < 4 GROUP BY k HAVING count(*) = 1 ORDER BY k;
SELECT sum(d * 'infinity'), sum(r * 'NaN'::float4), sum(days) FILTER (WHERE n < 0) FROM t HAVING count(*) > 2;
