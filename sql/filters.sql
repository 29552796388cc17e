-- engines: off cpu gpu
-- Filters whose constants lie on and beside the steps of an approximation, the ends of a column and of its type.
\i test/regress/twins.sql

CREATE TABLE t AS SELECT n AS id, nullif(hashint4(n) & 65535, 77) - 32768 AS i, (hashint4(n) & 4095)::int8 << 51 AS b,
    ((hashint4(n) & 131071) * 0.01)::numeric(8,2) AS price, (hashint4(n) % 4096) / 16.0::float8 AS d,
    date '1999-01-01' + (hashint4(n) & 1023) AS day, 5 AS constant, NULL::int AS nothing, n % 3 * 1000 AS stepped
FROM generate_series(1, 20000) n;
CALL twin('t');
CALL on_both($$INSERT INTO t SELECT id + 20000, i / 2 + 40000, -b, price / 7, -d, day + 2000, 5, NULL, stepped + 1 FROM on_heap.t WHERE id <= 9000$$);
CALL on_both($$INSERT INTO t (id, i, b, d, day) VALUES (0, 2147483647, -9223372036854775808, 'NaN', 'infinity'), (-1, NULL, NULL, '-0', NULL)$$);
CALL on_both('DELETE FROM t WHERE id % 1000 = 1');

CREATE TABLE edges (name text, constants text[]);
INSERT INTO edges VALUES
    ('id', '{-2,0,1024,1025,20000,20001,29000,2147483648}'),
    ('i', '{-32769,-32768,-32513,-32512,-32511,-1,0,255,256,32767,32768,2147483647,0.5}'),
    ('b', '{-9223372036854775808,-1,0,2251799813685247,2251799813685248,36028797018963968,9221120237041090560,9223372036854775807,1e19}'),
    ('price', '{-0.01,0,5.11,5.115,5.12,5.1200001,655.36,1310.71,1e30}'),
    ('d', $${"'-Infinity'",-255.9375,"'-0'",0,0.0625,0.06251,128,"'NaN'"}$$),
    ('day', $${"'-infinity'","'1999-01-01'","'1999-01-05'","timestamp '2000-01-01 12:00'","'infinity'"}$$),
    ('constant', '{4,5,6}'),
    ('nothing', '{0}'),
    ('stepped', '{0,1,999,1000,1002,2001}');

SELECT same(name, string_agg(format('SELECT count(*), sum(id) FROM t WHERE %s %s %s', name, operator, constant), E'\n'))
FROM edges, unnest(constants) constant, unnest('{=,<>,<,>=}'::text[]) operator
GROUP BY name ORDER BY name;

SELECT same('combined', $$
    SELECT count(*), sum(id) FROM t WHERE i BETWEEN -256 AND 255 AND price > 5.12 AND day <= '2000-01-01'
    SELECT count(*), sum(id) FROM t WHERE i BETWEEN 255 AND -256 OR b = 0
    SELECT count(*), sum(id) FROM t WHERE NOT (i < 0 OR d > 0) AND nothing IS NULL
    SELECT count(*), sum(id) FROM t WHERE i IS NULL OR i IN (-32768, 0, 256, 2147483647)
    SELECT count(*), sum(id) FROM t WHERE i > price AND stepped <> 0 AND id / stepped > 2
    SELECT * FROM t WHERE id IN (-1, 0, 1, 2, 20000, 20001, 20002)
$$);

-- A generic plan takes new parameters, settings and rows at each run.
SET plan_cache_mode = force_generic_plan;
PREPARE on_heap(int, numeric, int[], date) AS SELECT count(*), sum(price * $2) FROM on_heap.t WHERE i < $1 AND id <> ALL ($3) AND day > $4 - $1;
PREPARE on_strata(int, numeric, int[], date) AS SELECT count(*), sum(price * $2) FROM on_strata.t WHERE i < $1 AND id <> ALL ($3) AND day > $4 - $1;
SELECT arguments, outcome('EXECUTE on_heap' || arguments, 'on_heap', true) = outcome('EXECUTE on_strata' || arguments, 'on_strata', arguments ~ 'NaN|21474')
FROM unnest(lines($$
    (0, 1, '{}', '2000-01-01')
    (256, 0.125, '{2,3,4}', '2000-01-01')
    (NULL, 1, '{2}', '2000-01-01')
    (256, NULL, '{2}', '-infinity')
    (256, 1, NULL, '2000-01-01')
    (256, 1, '{2,NULL}', '2000-01-01')
    (256, 'NaN', '{2}', '2000-01-01')
    (2147483647, 1, '{2}', '2000-01-01')
$$)) arguments;
RESET plan_cache_mode;

SELECT same('rescans', $$
    SELECT n, (SELECT count(*) + max(i) FROM t WHERE id < n) FROM (VALUES (5), (NULL), (1025), (5)) v(n)
    SELECT count(*) FROM t WHERE price > (SELECT avg(price) FROM t)
$$);

CALL on_both('ALTER TABLE t ADD added numeric DEFAULT 1.50, DROP constant');
CALL on_both('INSERT INTO t (id, added) VALUES (-2, 7)');
SELECT same('added column', 'SELECT added, count(*), sum(stepped) FROM t WHERE added > 1 GROUP BY 1');
CALL on_both('ALTER TABLE t ALTER stepped TYPE numeric(6,1)');
SELECT same('new type', 'SELECT added, count(*), sum(stepped) FROM t WHERE added > 1 GROUP BY 1');
CALL on_both('TRUNCATE t');
SELECT same('no rows', $$
    SELECT count(*), sum(i), min(day), avg(price) FROM t WHERE i / 0 > 1
    SELECT day, count(*) FROM t GROUP BY day
    SELECT day FROM t WHERE now()::text::int > 0 GROUP BY day
    SELECT day FROM t GROUP BY day HAVING length(now()::text) / 0 > 1
    SELECT DISTINCT i * (1 / (length(now()::text) * 0)) FROM t
$$);
