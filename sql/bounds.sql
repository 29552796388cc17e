-- engines: off cpu gpu
-- Where strata.*_bounds give the exact value as a range of one point. test/test_bounds.py tests the wider ones.
CREATE TABLE t (id int, s int2, b int8, price numeric(10,2), f float8, r float4, word text) USING strata;
INSERT INTO t SELECT n, nullif(n % 1001 - 500, 7), hashint4(n) * 4000000000, hashint4(n) % 100000 * 0.01, (n - 900) / 8.0,
    n / 4.0, (ARRAY['a', 'b'])[n % 2 + 1] FROM generate_series(1, 5000) n;
VACUUM ANALYZE t;
CREATE TABLE h USING heap AS TABLE t;
\x on

-- On a heap table, for each type.
SELECT strata.count_bounds(*), strata.count_bounds(s), strata.count_bounds(word),
    strata.sum_bounds(s), strata.sum_bounds(id), strata.sum_bounds(b), strata.sum_bounds(price), strata.sum_bounds(f), strata.sum_bounds(r),
    strata.avg_bounds(s), strata.avg_bounds(id), strata.avg_bounds(b), strata.avg_bounds(price), strata.avg_bounds(f),
    strata.min_bounds(s), strata.min_bounds(b), strata.min_bounds(f), strata.max_bounds(id), strata.max_bounds(price)
FROM h;
\x off
\set VERBOSITY sqlstate
SELECT strata.sum_bounds(word) FROM h;
SELECT strata.sum_bounds(x), strata.avg_bounds(x), strata.min_bounds(x), strata.max_bounds(x::float8)
FROM (VALUES (1), ('NaN'::numeric), ('-Infinity')) v(x);
SELECT id, strata.sum_bounds(price) OVER (ORDER BY id ROWS 1 PRECEDING) FROM t WHERE id < 4;

-- In a parallel plan.
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT strata.count_bounds(*), strata.sum_bounds(b), strata.avg_bounds(price) FROM h;
SELECT strata.count_bounds(*), strata.sum_bounds(b), strata.avg_bounds(price) FROM h;
COMMIT;

SET strata.fallback = off;

-- Of no rows, and of NULLs only.
SELECT strata.count_bounds(*), strata.sum_bounds(b), strata.avg_bounds(f), strata.min_bounds(price) FROM t WHERE id < 0;
SELECT strata.count_bounds(s), strata.sum_bounds(s), strata.avg_bounds(s), strata.max_bounds(s) FROM t WHERE s IS NULL;

-- Beside an ordinary aggregate, with DISTINCT, and where only the keys are tested.
SELECT word, count(*), strata.count_bounds(*), strata.sum_bounds(price), strata.avg_bounds(price), strata.sum_bounds(f),
    strata.avg_bounds(f), strata.min_bounds(b), strata.max_bounds(f)
FROM t WHERE price > 123.45 GROUP BY word ORDER BY word;
SELECT strata.count_bounds(DISTINCT s), strata.sum_bounds(DISTINCT s) FROM t WHERE price > 123.45;
SELECT s, strata.count_bounds(*), strata.avg_bounds(s) FROM t WHERE s BETWEEN 101 AND 102 GROUP BY s ORDER BY s;

-- Where PostgreSQL forms the groups.
CREATE FUNCTION label(word text) RETURNS text LANGUAGE plpgsql AS 'BEGIN RETURN upper(word); END' VOLATILE;
SELECT label(word), strata.count_bounds(*), strata.min_bounds(id) FROM t WHERE price > 123.45 GROUP BY 1 ORDER BY 1;

-- A bound could reveal a hidden row.
CREATE ROLE bounds_reader;
CREATE ROLE bounds_viewer;
CREATE VIEW cheap AS SELECT * FROM t WHERE price < 123.45;
GRANT SELECT ON t TO bounds_reader;
GRANT SELECT ON cheap TO bounds_viewer;
SELECT count(*), sum(b), avg(price), max(price) FROM h WHERE price < 123.45;

PREPARE through_view AS
SELECT strata.count_bounds(*), strata.sum_bounds(b), strata.avg_bounds(price), strata.max_bounds(price) FROM cheap;
EXECUTE through_view \gset owner_
SELECT (upper(:'owner_count_bounds'::int8range) - lower(:'owner_count_bounds'::int8range) > 1)
    = (current_setting('strata.engine') <> 'off') AS the_owner_gets_approximations;
SET ROLE bounds_viewer;
EXECUTE through_view;
RESET ROLE;

ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY cheap ON t USING (price < 123.45);
SET ROLE bounds_reader;
SELECT strata.count_bounds(*), strata.sum_bounds(b), strata.avg_bounds(price), strata.max_bounds(price) FROM t;
SELECT strata.count_bounds(*), strata.sum_bounds(price) FROM t WHERE id IN (SELECT s FROM t WHERE b > 0);
RESET ROLE;
SELECT count(*), sum(price) FROM h WHERE price < 123.45 AND id IN (SELECT s FROM h WHERE price < 123.45 AND b > 0);
DROP OWNED BY bounds_reader, bounds_viewer;
DROP ROLE bounds_reader, bounds_viewer;

-- A guard on a divisor holds in the engine too.
SELECT strata.sum_bounds(id / s) @> (SELECT sum(id / s) FROM h WHERE s <> 0)::numeric AS contained FROM t WHERE s <> 0;
RESET strata.fallback;

-- An error is PostgreSQL's, and one that only the end of an interval would raise is none.
SELECT strata.sum_bounds(id / s) FROM t;
SELECT strata.sum_bounds(id * 500000) FROM t WHERE id <= 4295;
SELECT strata.max_bounds(id * 500000) FROM t WHERE id <= 4294;

-- Doubtful infinities have no bounds.
INSERT INTO t (price, f) VALUES (123.44, 'Infinity'), (123.46, '-Infinity');
VACUUM FULL t;
SELECT strata.sum_bounds(f), strata.avg_bounds(f) FROM t WHERE price < 123.45;
