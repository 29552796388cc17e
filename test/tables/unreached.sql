-- What is the same for every row raises its error, or has its effect, only if a row reaches it.
CREATE TABLE items (kind text, a int, at timestamptz) USING :am;
INSERT INTO items SELECT CASE n % 2 WHEN 0 THEN 'x' ELSE 'z' END, n, '2024-01-01' FROM generate_series(1, 5000) n;
CREATE TABLE other USING :am AS SELECT n AS a, n % 3 AS b FROM generate_series(1, 3000) n;
CREATE TABLE nothing (a int) USING :am;
CREATE TABLE two_rows AS SELECT generate_series(0, 1) b;
CREATE FUNCTION fails() RETURNS int LANGUAGE plpgsql STABLE AS $$
    BEGIN IF current_setting('test.armed', true) = 'on' THEN RAISE no_data_found; END IF; RETURN 1; END $$;
CREATE SEQUENCE calls;
ANALYZE;

SET strata.fallback = off;
SELECT count(*) FROM items WHERE kind = 'y' AND a = (SELECT b FROM two_rows);
SELECT count(*) FROM items WHERE kind LIKE '%y' AND a < (SELECT b FROM two_rows);
SELECT count(*) FROM items WHERE kind = 'x' AND a = (SELECT b FROM two_rows);
SELECT count(*) FROM items WHERE a = (SELECT b FROM two_rows) AND kind = 'y';
SELECT count(*) FROM items WHERE a > 0 OR a = (SELECT b FROM two_rows);
SELECT count(*) FROM items WHERE a > 1 OR a = (SELECT b FROM two_rows);
SELECT count(*) FROM items WHERE a > 0 OR (SELECT b > 0 FROM two_rows);
SELECT count(*) FROM items WHERE kind = 'y' AND a + 0 = ANY (ARRAY(SELECT 1 / b FROM two_rows));
SELECT count(*) FROM items WHERE kind = 'y' AND at AT TIME ZONE (SELECT b::text FROM two_rows) > '2020-01-01';
SELECT sum(CASE WHEN kind = 'y' THEN (SELECT b FROM two_rows) ELSE 1 END), sum(coalesce(a, (SELECT b FROM two_rows))) FROM items;
SELECT sum(CASE WHEN a = 5000 THEN (SELECT b FROM two_rows) END) FROM items;
SELECT sum(CASE WHEN a = 5000 THEN (SELECT max(b) + 1 FROM two_rows) END) FROM items;
SELECT sum(a * (SELECT b FROM two_rows)) FILTER (WHERE kind = 'y') FROM items;
SELECT kind FROM items WHERE a < 0 GROUP BY kind HAVING sum(a) > (SELECT b FROM two_rows);
SELECT count(*) FROM items i JOIN other o ON o.a = -i.a AND i.a + o.b > (SELECT b FROM two_rows);
SELECT count(*) FROM items i JOIN other o ON o.b = i.a AND i.a + o.a > (SELECT b FROM two_rows);
SELECT count(*) FROM items i JOIN other o ON o.b = i.a AND i.a + o.a > (SELECT max(b) * 1500 FROM two_rows);
SELECT count(*) FROM items WHERE kind = 'y' AND a = (SELECT nextval('calls'));
SELECT count(*) FROM items WHERE kind = 'z' AND a = (SELECT nextval('calls'));
SELECT nextval('calls');
SELECT count(*) FROM nothing WHERE a = (SELECT b FROM two_rows);

-- A condition on no column is tested before any row.
SELECT count(*) FROM items WHERE kind = 'y' AND (SELECT b FROM two_rows) = 1;
SELECT count(*) FROM nothing WHERE (SELECT b FROM two_rows) = 1;
SELECT count(*) FROM items WHERE (SELECT max(b) FROM two_rows) = 5 AND (SELECT b FROM two_rows) = 1;

SET plan_cache_mode = force_generic_plan;
PREPARE by_function(text) AS SELECT count(*) FROM items WHERE kind = $1 AND a + 0 = fails();
EXECUTE by_function('z');
SET test.armed = on;
EXECUTE by_function('y');
RESET strata.fallback;
EXECUTE by_function('z');
RESET test.armed;

-- Subqueries that the engine would compute ahead of the rows.
SELECT count(*) FROM items WHERE a < 0 AND a NOT IN (SELECT 1 / b FROM two_rows);
SELECT count(*) FROM items WHERE kind = 'x' AND a NOT IN (SELECT 1 / b FROM two_rows);
SELECT count(*) FROM items WHERE kind = 'x' AND a NOT IN (SELECT 2 + b FROM two_rows);
SELECT count(*) FROM items WHERE a > 0 OR a IN (SELECT 1 / min(b) FROM two_rows);
SELECT count(*) FROM items WHERE a > 0 OR a IN (SELECT o.a FROM other o, two_rows t WHERE o.b = t.b AND 1 / t.b > 0);
SELECT count(*) FROM items WHERE a > 0 OR a IN (SELECT a FROM other WHERE b = (SELECT b FROM two_rows));
SELECT count(*) FROM items WHERE a > 0 OR a IN (SELECT generate_series(1, 2, b) FROM two_rows);
SELECT count(*) FROM items WHERE kind = 'y' AND a > ALL (WITH w AS MATERIALIZED (SELECT 1 / b AS q FROM two_rows) TABLE w);

-- DISTINCT ON computes its whole select list, also for the rows that it drops.
SELECT DISTINCT ON (kind) kind, 1 / (a - 7) FROM items ORDER BY kind, a;
SELECT DISTINCT ON (kind) kind FROM items ORDER BY kind, a, md5((1 / (a - 7))::text || random());

-- A subquery that stays one computes its columns for all its rows, and a WITH query even those that nothing reads.
WITH w AS MATERIALIZED (SELECT kind, 1 / (a - 7) AS q FROM items) SELECT count(kind) FROM w;
WITH w AS (SELECT a, 1 / (a - 7) AS q FROM items) SELECT count(*) FROM w JOIN w other USING (a);
SELECT sum(q) FROM (SELECT a, 1 / (a - 7) AS q FROM items OFFSET 0) s WHERE a > 7;
SELECT sum(q) FROM (SELECT a, 1 / (min(a) - 7) AS q FROM items GROUP BY a) s JOIN two_rows ON a = b;
SET strata.fallback = off;
SELECT count(a) FROM (SELECT a, 1 / (a - 7) AS q FROM items OFFSET 0) s WHERE a > 7;
WITH w AS MATERIALIZED (SELECT kind, 1 / (a - 7) AS q FROM items WHERE a > 7) SELECT count(kind) FROM w;

-- The inner side of an outer join or semijoin does not run without an outer row.
SELECT count(*) FROM items WHERE kind LIKE 'y%' AND a <> ANY (SELECT a FROM other WHERE b < (SELECT b FROM two_rows));
SELECT count(*) FROM items WHERE kind LIKE 'x%' AND a <> ANY (SELECT a FROM other WHERE b < (SELECT b FROM two_rows));
SELECT count(q) FROM items LEFT JOIN (SELECT 1 / b AS q FROM two_rows OFFSET 0) s ON a < q WHERE kind LIKE 'y%';

-- A subquery's condition on the outer row alone is tested first, and a select list before the LIMIT on its groups.
RESET strata.fallback;
SELECT count(*) FROM items i WHERE a < 0 OR a IN (SELECT b FROM other WHERE a = -i.a AND 1 / (i.a - 7) = 0);
SELECT a, 1 / (sum(a) - 7) FROM items GROUP BY a ORDER BY sum(a) DESC LIMIT 1;

-- A window's keys are computed though nothing reads its function.
SELECT count(a) FROM (SELECT a, row_number() OVER (PARTITION BY 1 / (a - 7)) FROM items) s;

-- Nothing runs beneath a condition that reads no row and fails.
SELECT count(*) FROM items JOIN (SELECT 1 / (b - b) AS q FROM two_rows OFFSET 0) s ON a = q WHERE now() IS NULL;
SELECT count(*) FROM (SELECT row_number() OVER (ORDER BY a) AS n FROM items) s
WHERE n < current_setting('TimeZone')::int8 AND n = 1 AND n = 2;

-- Only a comparison, as an index would make it, spares rows to a condition that PostgreSQL tests first.
SELECT count(*) FROM items WHERE ln(abs(a - 7)) > 0 AND (a < 3 OR a = 4 OR a = 5 OR a = 6 OR a > 8 OR a IS NULL);

-- A window function's argument is computed only for the rows that it reads.
SELECT lead((SELECT b FROM two_rows)) OVER () FROM items WHERE a = 7 GROUP BY a;

-- An unread column runs its subquery, if a row reaches that.
SELECT count(a) FROM (SELECT a, CASE WHEN a = 7 THEN (SELECT b FROM two_rows) END FROM items UNION ALL (SELECT 1, 1 UNION SELECT 2, 2)) s;

-- Sort keys are computed though nothing needs the order, and past a LIMIT where no index could give it.
SELECT count(a) FROM (SELECT a FROM items ORDER BY (SELECT b FROM two_rows)) s;
SELECT a FROM items ORDER BY sum(a) OVER (ORDER BY a) DESC, ln(abs(a - 7)) LIMIT 1;

-- A subquery's conditions on the outer row guard its own subqueries, and raise without a row of its own.
SELECT count(*) FROM other o, LATERAL (SELECT DISTINCT i.a FROM items i JOIN other USING (a)
    WHERE o.a = -7 AND 2 < (SELECT b FROM two_rows)) s;
SELECT count(*) FROM other o WHERE b < 0 OR a IN (SELECT a FROM nothing WHERE a = o.a AND o.b = 1 / (length(user) * 0));
SELECT sum((SELECT max(i.a) FROM items i JOIN other x ON x.a = -i.a WHERE i.a = o.a AND 1 / o.b > 0)) FROM other o;

-- Of two aggregates that raise for a row, the first does.
SELECT min(a + (SELECT b FROM two_rows)), count(DISTINCT a + (SELECT 1 / min(b) FROM two_rows)) FROM items;

-- A condition on no column is tested before those of its subquery.
SELECT count(*) FROM (SELECT a FROM items ORDER BY a LIMIT 0) s WHERE (SELECT b FROM two_rows) = 1;
SELECT count(*) FROM (SELECT a FROM items WHERE (SELECT false) OFFSET 0) s WHERE (SELECT b FROM two_rows) = 1;

-- A user's function of constants raises only when its turn comes.
CREATE FUNCTION refuse(x int) RETURNS int LANGUAGE plpgsql STABLE AS $$BEGIN RAISE 'reached'; END$$;
SELECT min(a) OVER (ORDER BY a ROWS length(user) - 99 PRECEDING) FROM items WHERE a > CASE WHEN a > 0 THEN refuse(1) END;
SELECT json_agg(a ORDER BY a + refuse(1)) FROM items GROUP BY CASE WHEN a > 0 THEN user::text::date END;

-- The select list comes before the keys of ORDER BY.
SELECT (SELECT b FROM two_rows) = 1 FROM items ORDER BY 1 / (a - 7);

-- PostgreSQL's own plan takes over after a subquery has read the same WITH query.
WITH kept AS MATERIALIZED (SELECT a FROM other)
SELECT 1 / (a - 2999) FROM kept WHERE a = 5 OR EXISTS (SELECT FROM kept k RIGHT JOIN two_rows t ON k.a > t.b) ORDER BY 1;

-- A side that no row can match is not run.
SELECT count(*) FROM other LEFT JOIN (SELECT a FROM items WHERE CASE WHEN a > 0 THEN (SELECT b FROM two_rows) = 1 END) s ON s.a = NULL::int;
SELECT count(*) FROM other LEFT JOIN (items i JOIN other o ON i.a = o.a + (SELECT b FROM two_rows)) ON NULL;

-- An equality rules out every segment, but PostgreSQL tests it last.
SELECT count(*) FROM (SELECT a, count(*) FROM items GROUP BY a) s WHERE a = -77 AND a < (SELECT b FROM two_rows);

-- Under grouping sets, even a constant HAVING waits for the groups.
SELECT max(CASE WHEN a > 0 THEN (SELECT b FROM two_rows) END) FROM items GROUP BY CUBE (kind) HAVING NULL;

-- A condition that no index could test does not pass a correlated one that raises.
SELECT count(*) FROM items i
WHERE a < 9 AND 1 < ANY (SELECT b FROM other o WHERE i.a < 1 / o.b AND o.a + 0 + 0 + 0 = -length(user));
SELECT count(*) FROM items WHERE (to_jsonb(kind) #> '{0,a}') ? ltrim(CASE WHEN a > 0 THEN (SELECT b::text FROM two_rows) END, kind);

-- Nor does a comparison with a subquery pass a condition that stays in PostgreSQL.
SELECT count(*) FROM items WHERE (ctid IS NULL) AND a = (SELECT b FROM two_rows);

-- A frame's offsets are checked before any row is read.
SELECT sum(a) OVER (ORDER BY a ROWS -1 PRECEDING) FROM items WHERE a > (SELECT b FROM two_rows);
SELECT sum(a) OVER (ORDER BY a RANGE NULL PRECEDING) FROM items WHERE a > (SELECT b FROM two_rows);
