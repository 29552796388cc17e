-- Combining tables without an equi-join: set operations with duplicates and NULLs, LATERAL subqueries, inequality joins.
CREATE TABLE a (id int, x int, y smallint, s text COLLATE "C", d numeric(9,2)) USING :am;
INSERT INTO a SELECT n, CASE WHEN n % 101 <> 0 THEN n * 7 % 40009 END, nullif(n % 3, 2), CASE WHEN n % 53 <> 0 THEN 'ü' || n % 70001 WHEN n % 2 = 0 THEN '' END, n % 30011 * 0.25 FROM generate_series(1, 145000) n;
CREATE TABLE b (id int, x bigint, y int, s varchar(12) COLLATE "C") USING :am;
INSERT INTO b SELECT n, CASE WHEN n % 37 <> 0 THEN n * 3 % 25013 + 20000 END, nullif(n % 4, 3), CASE WHEN n % 59 <> 0 THEN 'ü' || n * 2 % 90001 END FROM generate_series(1, 60000) n;
CREATE TABLE bands (no int, lo int, hi int) USING :am;
INSERT INTO bands VALUES (1, 0, 0), (2, 0, 100), (3, 100, 200), (4, 100, 200), (5, 300, 250), (6, NULL, 50), (7, 39990, NULL), (8, NULL, NULL), (9, 40008, 2147483647), (10, -2147483648, -1);
CREATE TABLE pts (id int, p int, q int) USING :am;
INSERT INTO pts SELECT n, nullif(n * 13 % 97, 0), nullif(n * 29 % 89, 5) FROM generate_series(1, 900) n;
ANALYZE a, b, bands, pts;
SET strata.fallback = off;
-- copies are counted, and NULL matches NULL
SELECT count(*), count(x), sum(hashtext(q::text)) FROM (SELECT x, y FROM a INTERSECT ALL SELECT x, y FROM b) q;
SELECT count(*), count(x), sum(hashtext(q::text)) FROM (SELECT x, y FROM a EXCEPT ALL SELECT x, y FROM b) q;
SELECT count(*), count(s), sum(hashtext(q::text)) FROM (SELECT s FROM a EXCEPT SELECT s FROM b) q;
SELECT count(*), count(s), sum(hashtext(q::text)) FROM (SELECT s, y FROM b INTERSECT SELECT s, y FROM a) q;
-- a branch that is empty, or that a filter empties, still leaves duplicates to remove
SELECT y FROM (SELECT y, 1 side FROM a UNION SELECT y, 2 FROM b) q WHERE side = 1 ORDER BY y;
SELECT count(*), sum(x) FROM (SELECT x FROM a EXCEPT SELECT x FROM b WHERE id < 0) q;
-- columns that the outer query does not use still tell rows apart
SELECT count(*) FROM ((SELECT x, y, s FROM a EXCEPT ALL SELECT x, y, s FROM b) UNION ALL (SELECT x, y, s FROM b UNION SELECT x, y, s FROM b)) q;
-- branches of different types, each value keeping its own scale
SELECT sum(v), max(scale(v)), min(scale(v)), count(DISTINCT v), count(*) FILTER (WHERE v / 2 = 10000.5) FROM (SELECT d v FROM a UNION ALL SELECT x FROM b UNION ALL SELECT NULL WHERE false) q;
SELECT count(*), sum(x) FROM (SELECT x FROM b UNION SELECT lo FROM bands INTERSECT SELECT x FROM a EXCEPT ALL SELECT p FROM pts) q;
-- an aggregate over no rows still gives its row
SELECT no, n, total, label FROM bands LEFT JOIN LATERAL (SELECT count(*) n, sum(d) total, coalesce(max(y), -1) + regr_count(x, y) label FROM a WHERE x = lo) l ON true ORDER BY no;
SELECT no, n FROM bands LEFT JOIN LATERAL (SELECT count(*) n FROM a WHERE x = hi HAVING count(*) < 4) l ON true ORDER BY no;
-- the limit applies before the join's own condition
SELECT no, l.id FROM bands LEFT JOIN LATERAL (SELECT id FROM a WHERE x < hi ORDER BY x DESC, id LIMIT 1) l ON l.id % 2 = no % 2 ORDER BY no;
SELECT count(*), count(l.id), sum(l.id * no) FROM bands LEFT JOIN LATERAL (SELECT id FROM a WHERE x = lo ORDER BY s DESC, id LIMIT no - 1 OFFSET 1) l ON true;
SELECT count(*), sum(no) FROM bands LEFT JOIN LATERAL (SELECT x FROM b WHERE x = lo ORDER BY id LIMIT 2) l ON true WHERE l.x IS NOT NULL;
-- bands that touch, repeat, are empty or lack an end
SELECT no, count(a.id), sum(d) FROM bands LEFT JOIN a ON x >= lo AND x < hi GROUP BY no ORDER BY no;
SELECT count(*), count(no), sum(id) FROM a LEFT JOIN bands ON x BETWEEN lo AND hi;
SELECT count(*), sum(id) FROM a WHERE NOT EXISTS (SELECT FROM bands WHERE x > lo AND x <= hi);
SELECT count(*) FROM bands JOIN a ON (x NOT BETWEEN lo AND hi) IS NULL;
-- an unmatched row keeps its first key when only its second is NULL
SELECT count(*), count(l.p), count(l.q), count(r.id), sum(l.p * 100 + r.q) FROM pts l LEFT JOIN pts r ON l.p < r.p AND l.q >= r.q;
SELECT count(*), count(p) FROM pts l WHERE NOT EXISTS (SELECT FROM bands WHERE no = 3 AND lo - 90 <> l.p);
SELECT count(*), count(a.id), count(b.id), sum(a.id - b.id) FROM a FULL JOIN b ON a.x = b.x AND a.id < b.id AND a.y <> b.y;
-- the same kinds of work with little memory
SET work_mem = '64kB';
SELECT count(*), sum(hashtext(q::text)) FROM (SELECT s, y FROM a UNION SELECT s, y FROM b) q;
SELECT count(*), sum(id) FROM a WHERE s IN (SELECT s FROM b);
-- the members of UNION ALL keep their order, and their own
RESET work_mem;
(SELECT x FROM a ORDER BY x DESC NULLS LAST LIMIT 4) UNION ALL SELECT count(*) FROM b UNION ALL (SELECT d FROM a WHERE id < 5 ORDER BY 1 DESC);
-- equal values that print differently are different arguments of a correlated subquery
CREATE TABLE forms USING :am AS SELECT round(1, n % 3) AS n, CASE n % 2 WHEN 0 THEN 0 ELSE '-0'::float8 END AS f FROM generate_series(1, 1200) n;
SELECT DISTINCT n::text, f::text, l.n::text, l.f::text FROM (SELECT n m, f g FROM forms) s, LATERAL (SELECT m * count(*) n, g * count(*) f FROM bands WHERE no > m) l ORDER BY 1, 2;
SELECT n FROM forms WHERE scale(n) = 0 EXCEPT ALL (SELECT n FROM forms WHERE scale(n) = 2 ORDER BY f LIMIT 398);
-- series of each type, whose steps may differ in length
SET TimeZone = 'Europe/Berlin';
SELECT count(*), sum(extract(epoch FROM day)) FROM pts, generate_series(date '2024-03-01' + p, date '2024-04-01' + q, '1 day') day;
SELECT count(*), sum(n), max(scale(n)), min(scale(n)), sum(place) FROM pts, generate_series(p, q, -2.50) WITH ORDINALITY s(n, place);
RESET strata.fallback;
SELECT count(*), max(day) FROM pts, generate_series(timestamp '2024-01-01' + p * interval '1 day', '2024-12-31', '1 month') day;
SELECT count(*) FROM pts, generate_series(p, q, id - 900) n;
SELECT no, (SELECT id FROM pts WHERE p < lo ORDER BY id LIMIT 2) FROM bands;
-- a fed member holds a StrataQuery of its own, which has taken over an InitPlan
CREATE TABLE few AS SELECT n AS id FROM generate_series(1, 100) n;
SELECT count(*) FROM (SELECT avg(id) FROM (SELECT id, CASE WHEN id = -7 THEN (SELECT true FROM few LIMIT 2) END FROM few
    INTERSECT ALL SELECT id, NULL FROM pts) s HAVING ln(avg(id)) > 2 EXCEPT SELECT 1 FROM pts) t;
-- each member of a lateral UNION ALL has its own conditions: those pushed into it, and its row security
SELECT count(*) FROM bands, LATERAL (SELECT p FROM pts WHERE q = lo UNION ALL SELECT id FROM pts WHERE id < 99) s(n) WHERE n = 7;
CREATE ROLE combining_reader;
GRANT SELECT ON bands, pts TO combining_reader;
ALTER TABLE pts ENABLE ROW LEVEL SECURITY;
CREATE POLICY few ON pts USING (id < 5);
SET ROLE combining_reader;
SELECT count(*), sum(n) FROM bands, LATERAL (SELECT p + no FROM pts UNION ALL SELECT q FROM pts) s(n) WHERE n > 3;
RESET ROLE;
DROP OWNED BY combining_reader;
DROP ROLE combining_reader;
