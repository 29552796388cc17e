-- Windows and percentiles over integers: NULL keys, ties, empty frames, extreme offsets, one partition wider than a segment.
CREATE TABLE m (id int, part int, k int, v int, amount numeric(12,2), tag text COLLATE "C") USING :am;
INSERT INTO m SELECT n, CASE WHEN n <= 135000 THEN 0 WHEN n % 50 <> 0 THEN n % 211 + 1 END, CASE WHEN n % 997 <> 0 THEN n * 7919 % 50021 - 25000 END,
  CASE WHEN n % 40 >= 9 THEN n * 31 % 2003 - 1000 END, CASE WHEN n % 13 <> 0 THEN n * 613 % 100003 * 0.01 - 300 END, CASE WHEN n % 17 > 3 THEN 'é' || n * 37 % 149993 END
  FROM generate_series(1, 150000) n;
CREATE TABLE s (id int, k bigint, v int) USING :am;
INSERT INTO s VALUES (1, NULL, 1), (2, NULL, NULL), (3, -9223372036854775808, 4), (4, 0, NULL), (5, 0, 16), (6, 1, 32), (7, 9223372036854775806, NULL), (8, 9223372036854775807, 128);
ANALYZE m, s;
SET strata.fallback = off;
-- frames that come to hold only NULLs, and frames that hold no row
SELECT count(lo), count(su), sum(hashtext(q::text)) FROM (SELECT id, min(v) OVER w lo, max(v) OVER w, sum(v) OVER w su, count(v) OVER w FROM m WINDOW w AS (ORDER BY id ROWS 3 PRECEDING)) q;
SELECT count(a), sum(hashtext(q::text)) FROM (SELECT id, avg(amount) OVER w a, count(*) OVER w FROM m WINDOW w AS (PARTITION BY part ORDER BY id ROWS BETWEEN 60 FOLLOWING AND 80 FOLLOWING)) q;
SELECT id, count(*) OVER w, sum(v) OVER w, first_value(id) OVER w FROM s WINDOW w AS (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 4 PRECEDING) ORDER BY id LIMIT 2 OFFSET 5;
SELECT count(lo), sum(hashtext(q::text)) FROM (SELECT id, min(tag) OVER w lo, max(tag) OVER w FROM m WINDOW w AS (ORDER BY id DESC ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING)) q;
-- RANGE and GROUPS: NULL keys are peers of each other and of nothing else
SELECT sum(c), sum(hashtext(q::text)) FROM (SELECT id, count(*) OVER w c, sum(v) OVER w FROM m WINDOW w AS (PARTITION BY part ORDER BY k RANGE BETWEEN 2 PRECEDING AND 3 FOLLOWING)) q;
SELECT sum(c), sum(hashtext(q::text)) FROM (SELECT id, count(*) OVER w c, max(v) OVER w FROM m WINDOW w AS (ORDER BY k DESC NULLS LAST RANGE BETWEEN 0 FOLLOWING AND 0 FOLLOWING)) q;
SELECT sum(c), sum(hashtext(q::text)) FROM (SELECT id, count(*) OVER w c, sum(amount) OVER w FROM m WINDOW w AS (ORDER BY k NULLS FIRST GROUPS BETWEEN 2 PRECEDING AND 1 PRECEDING)) q;
SELECT sum(hashtext(q::text)) FROM (SELECT id, sum(v) OVER (w GROUPS 1 PRECEDING EXCLUDE TIES), min(v) OVER (w RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE GROUP), count(*) OVER (w RANGE CURRENT ROW EXCLUDE CURRENT ROW) FROM m WHERE id > 90000 WINDOW w AS (ORDER BY k)) q;
SELECT part, count(*), min(c), max(c) FROM (SELECT part, count(*) OVER (PARTITION BY part ORDER BY part RANGE 1 PRECEDING) c FROM m) q WHERE part < 2 OR part IS NULL GROUP BY part ORDER BY part;
-- offsets whose sum with the key leaves the key's type
SELECT id, sum(v) OVER (ORDER BY k RANGE BETWEEN 9223372036854775807 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY k DESC RANGE BETWEEN 2 PRECEDING AND 9223372036854775807 FOLLOWING),
  count(*) OVER (ORDER BY id ROWS BETWEEN 4294967297 FOLLOWING AND 4294967298 FOLLOWING), count(*) OVER (ORDER BY k GROUPS 4294967296 PRECEDING) FROM s ORDER BY id;
-- lag and lead take their offset and default from the current row, and ignore the frame
SELECT count(a), sum(hashtext(q::text)) FROM (SELECT id, lag(v, nullif(id % 7, 6) - 2, -id) OVER w a, lead(tag, 131072, 'none') OVER w, lead(v, 0) OVER w FROM m WINDOW w AS (PARTITION BY part ORDER BY id ROWS CURRENT ROW EXCLUDE GROUP)) q;
SELECT count(b), sum(hashtext(q::text)) FROM (SELECT id, first_value(v) OVER w, nth_value(tag, id % 5 + 1) OVER w b, last_value(v) OVER w FROM m WINDOW w AS (PARTITION BY part ORDER BY k DESC, id ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW)) q;
SELECT sum(hashtext(q::text)) FROM (SELECT id, rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w, ntile(97) OVER (PARTITION BY part ORDER BY v DESC, id) FROM m WINDOW w AS (PARTITION BY part ORDER BY v DESC)) q;
-- a filter on a rank keeps rows whose sort key is NULL
SELECT count(*), count(v), sum(id) FROM (SELECT id, v, row_number() OVER (PARTITION BY part ORDER BY v DESC, id) r FROM m) q WHERE r <= 3;
SELECT count(*), sum(id) FROM (SELECT id, rank() OVER (PARTITION BY part ORDER BY nullif(k, k)) r FROM m) q WHERE r = 1;
-- percentiles: a descending order is not the ascending one with the fraction mirrored
SELECT percentile_disc(ARRAY[0, 0.2, 0.4, 0.5, 1]) WITHIN GROUP (ORDER BY v DESC), percentile_cont(0) WITHIN GROUP (ORDER BY v DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY k DESC) FROM s;
SELECT count(*), sum(hashtext(q::text)) FROM (SELECT part, percentile_disc(0.5) WITHIN GROUP (ORDER BY amount DESC), percentile_cont(0.3) WITHIN GROUP (ORDER BY v DESC) FROM m GROUP BY part) q;
SELECT count(*), sum(hashtext(q::text)) FROM (SELECT part, percentile_disc(0.7) WITHIN GROUP (ORDER BY amount), percentile_cont(0.95) WITHIN GROUP (ORDER BY v) FILTER (WHERE k > 24000) FROM m GROUP BY part) q;
SELECT mode() WITHIN GROUP (ORDER BY v), mode() WITHIN GROUP (ORDER BY v DESC), mode() WITHIN GROUP (ORDER BY tag), percentile_disc(0.5) WITHIN GROUP (ORDER BY tag) FROM m;
-- each of these is an error
RESET strata.fallback;
SELECT sum(v) OVER (ORDER BY id ROWS -1 PRECEDING) FROM s;
SELECT sum(v) OVER (ORDER BY k RANGE NULL PRECEDING) FROM s;
SELECT max(x) FROM (SELECT nth_value(v, 140000 - id) OVER (ORDER BY id) x FROM m) q;
SELECT percentile_cont(1.0001) WITHIN GROUP (ORDER BY v) FROM m;
SELECT count(*) OVER (ORDER BY id GROUPS NULL PRECEDING) FROM s WHERE id < 0;
SELECT ntile(0) OVER () FROM s;
SELECT percentile_disc((SELECT 2.0::float8)) WITHIN GROUP (ORDER BY v) FROM s WHERE id < 0;
SELECT count(*) FROM (SELECT id FROM s ORDER BY id LIMIT -1) q;
SELECT count(*) FROM s, LATERAL (SELECT FROM m WHERE m.id = s.id ORDER BY k OFFSET s.id - 2) q;
SET strata.fallback = off;
-- a frame's end never moves back, though a month before the 31st may be earlier than a month before the 30th
CREATE TABLE days USING :am AS SELECT n AS id, timestamp '2024-01-25' + n * interval '7 hours' AS at FROM generate_series(1, 2000) n;
SET TimeZone = 'America/New_York';
SELECT sum(hashtext(q::text)) FROM (SELECT id, count(*) OVER (ORDER BY at RANGE BETWEEN '1 month' PRECEDING AND '1 month' FOLLOWING),
  count(*) OVER (ORDER BY at::timestamptz DESC RANGE '1 day' PRECEDING), sum(id) OVER (ORDER BY at::time RANGE '5 hours' PRECEDING) FROM days) q;
-- the order of a sorted subquery or of a window reaches the result, lists and row numbers
SELECT id, rank() OVER (PARTITION BY tag ORDER BY id DESC) FROM m WHERE id % 9001 = 0 AND tag IS NOT NULL;
SELECT array_agg(id), string_agg(tag, ' ') FROM (SELECT id, tag FROM m WHERE id % 9001 = 0 ORDER BY v, id) q;
SELECT id, row_number() OVER () FROM (SELECT id FROM m ORDER BY amount DESC NULLS LAST, id LIMIT 9) q WHERE id % 3 > 0;
SELECT array_agg(id), array_agg(amount), array_agg(v > 0), array_agg(v / 8::float4) FROM m WHERE id % 20011 = 0;
-- a frame that the function does not heed
SELECT sum(r) FROM (SELECT rank() OVER (ORDER BY v::float8 RANGE BETWEEN 9 FOLLOWING AND 9 FOLLOWING) AS r FROM s) q;
