"""Tables, and a query for each shape of plan that the engine takes over."""

# Functions that the engine cannot compute. The first is volatile.
FUNCTIONS = """
CREATE FUNCTION opaque(n int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN n; END';
CREATE FUNCTION steady(n int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN n; END';
"""

# {am} is the access method under test. `dim` is always a heap table.
TABLES = """
CREATE TABLE fact (id int, k int, k2 int8, g int, v int, price numeric(9, 2), tag text, flag bool,
                   code uuid) USING {am};
INSERT INTO fact
SELECT n, CASE WHEN n % 11 > 0 THEN n % 500 END, CASE WHEN n % 13 > 0 THEN n % 7 END, n % 5, n % 97,
       n % 1013 / 4.0, CASE WHEN n % 17 > 0 THEN 'tag ' || n % 9 END, (ARRAY[true, false, NULL])[n % 3 + 1],
       md5((n % 40)::text)::uuid
FROM generate_series(1, 6000) n;

CREATE TABLE uniq (k int, w int, name text, code uuid) USING {am};
INSERT INTO uniq SELECT n * 2, nullif(n % 5, 0), 'name ' || n, md5(n::text)::uuid FROM generate_series(0, 299) n;

CREATE TABLE dup (k int, k2 int2, w int, tag varchar(10)) USING {am};
INSERT INTO dup SELECT nullif(n % 150, 7), nullif(n % 7, 3), n, 'tag ' || n % 4 FROM generate_series(1, 400) n;

CREATE TABLE nothing (k int, w int) USING {am};

CREATE TABLE dim (k int PRIMARY KEY, w int, name text) USING heap;
INSERT INTO dim SELECT n * 3, n % 4, 'dim ' || n % 6 FROM generate_series(0, 100) n;

CREATE TABLE parted (day int, k int, v int) PARTITION BY RANGE (day);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES FROM (0) TO (10) USING {am};
CREATE TABLE parted_1 (gone int, v int, k int, day int) USING {am};
ALTER TABLE parted_1 DROP gone;
ALTER TABLE parted ATTACH PARTITION parted_1 FOR VALUES FROM (10) TO (20);
CREATE TABLE parted_2 PARTITION OF parted FOR VALUES FROM (20) TO (30) PARTITION BY HASH (k);
CREATE TABLE parted_2a PARTITION OF parted_2 FOR VALUES WITH (MODULUS 2, REMAINDER 0) USING {am};
CREATE TABLE parted_2b PARTITION OF parted_2 FOR VALUES WITH (MODULUS 2, REMAINDER 1) USING {am};
CREATE TABLE parted_3 PARTITION OF parted DEFAULT USING heap;
INSERT INTO parted SELECT n % 35, n % 200, n FROM generate_series(1, 2000) n;

CREATE VIEW totals AS SELECT k, count(*) AS n, sum(price) AS total FROM fact GROUP BY k;
CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM fact WHERE v <> 0;
ANALYZE fact, uniq, dup, nothing, dim, parted;
"""

SCANS = {
    "filter": "SELECT id, tag, price FROM fact WHERE v < 3 AND flag",
    "no_columns": "SELECT FROM fact WHERE v = 3",
    "top_n": "SELECT id, v FROM fact ORDER BY v DESC, id LIMIT 7 OFFSET 2",
    "top_n_nulls_first": "SELECT id, k FROM fact ORDER BY k NULLS FIRST, id LIMIT 5",
    "top_n_ties": "SELECT v FROM fact ORDER BY v + 1 FETCH FIRST 2 ROWS WITH TIES",
    "partitions": "SELECT day, sum(v) FROM parted WHERE day BETWEEN 5 AND 25 GROUP BY day",
    "partition_rows": "SELECT k, v + 1 FROM parted WHERE day BETWEEN 5 AND 25 AND v % 50 = 0",
    "mixed_partitions": "SELECT k % 3, count(*), max(v) FROM parted WHERE v > 10 GROUP BY 1",
    "union_all": "SELECT k % 4, count(*), sum(w) FROM (SELECT k, w FROM uniq UNION ALL SELECT k, v + 1 FROM fact "
    "WHERE flag UNION ALL SELECT k, w FROM dim) u WHERE k > 5 GROUP BY 1",
}

JOINS = {
    "inner": "SELECT count(*), sum(v), sum(w) FROM fact JOIN dup USING (k)",
    "inner_rows": "SELECT id, name FROM fact JOIN uniq USING (k) WHERE v = 5",
    "two_keys": "SELECT count(*), sum(w) FROM fact JOIN dup USING (k, k2)",
    "text_key": "SELECT count(*), sum(w) FROM fact JOIN dup USING (tag) WHERE w < 9",
    "uuid_key": "SELECT name, count(*) FROM fact JOIN uniq USING (code) GROUP BY name",
    "null_matching_key": "SELECT count(*) FROM fact f JOIN dup d ON d.k IS NOT DISTINCT FROM f.k",
    "no_key": "SELECT count(*) FROM uniq u JOIN dup d ON d.w < u.w",
    "three_tables": "SELECT u.w, count(*) FROM fact f JOIN uniq u USING (k) JOIN dup d ON d.w = f.v GROUP BY 1",
    "left": "SELECT count(*), count(d.k), sum(w) FROM fact f LEFT JOIN dup d ON d.k = f.k AND d.w < f.v",
    "left_filtered": "SELECT count(*) FROM fact f LEFT JOIN uniq u USING (k) WHERE coalesce(u.w, 2) = 2",
    "left_placeholder": "SELECT one, z, count(*) FROM fact "
    "LEFT JOIN (SELECT k, 1 AS one, coalesce(w, -1) AS z FROM uniq) s USING (k) GROUP BY 1, 2",
    "right": "SELECT u.k, f.id FROM uniq u LEFT JOIN fact f ON f.k = u.k AND f.v + u.w = 9",
    "right_placeholder": "SELECT one, count(*) FROM uniq "
    "LEFT JOIN (SELECT id, 1 AS one FROM fact) s ON s.id = uniq.k * 20 GROUP BY 1",
    "full": "SELECT count(*), count(f.id), count(u.k), sum(k) FROM fact f FULL JOIN uniq u USING (k)",
    "full_then_inner": "SELECT count(*), count(u.k) FROM (fact f FULL JOIN uniq u USING (k)) JOIN dup d USING (k)",
    "semi": "SELECT count(*), sum(v) FROM fact WHERE k IN (SELECT k FROM dup)",
    "semi_condition": "SELECT count(*) FROM fact f WHERE EXISTS (SELECT FROM dup d WHERE d.k = f.k AND d.w > v * 9)",
    "right_semi": "SELECT name FROM uniq u WHERE EXISTS (SELECT FROM fact f WHERE f.k = u.k AND f.v < u.w)",
    "semi_then_inner": "SELECT count(*) FROM (SELECT * FROM fact WHERE k IN (SELECT k FROM dup)) f JOIN uniq USING (k)",
    "anti": "SELECT count(*), sum(v) FROM fact f WHERE NOT EXISTS (SELECT FROM dup d WHERE d.k = f.k)",
    "right_anti": "SELECT name FROM uniq u WHERE NOT EXISTS (SELECT FROM fact f WHERE f.k = u.k)",
    "anti_from_left": "SELECT f.id, u.name FROM fact f LEFT JOIN uniq u USING (k) WHERE u.k IS NULL AND v = 1",
    "constant_clause": "SELECT count(*) FROM fact JOIN uniq USING (k) WHERE (SELECT count(*) FROM dup) > 5 AND v < 9",
    "empty_side": "SELECT count(*), count(n.k) FROM fact LEFT JOIN nothing n USING (k)",
    "heap_feed": "SELECT name, sum(price) FROM fact JOIN dim USING (k) WHERE dim.w > 0 GROUP BY name",
    "function_feed": "SELECT n, count(*) FROM fact JOIN generate_series(1, 5) n ON n = v GROUP BY n",
    "grouped_before_join": "SELECT name, count(id), sum(price), min(tag) FROM uniq u LEFT JOIN fact f ON f.g = u.k "
    "GROUP BY name",
    "missing_row_is_counted": "SELECT name, count(v = ANY ('{}')), sum(price), min(tag) FROM uniq u "
    "LEFT JOIN fact f ON f.g = u.k GROUP BY name",
}

GROUPS = {
    "aggregates": "SELECT count(*), avg(price), min(tag), bool_or(flag), stddev(v), sum(v) FILTER (WHERE flag) FROM fact",
    "no_rows": "SELECT count(*), count(DISTINCT k), avg(w), percentile_disc(0.5) WITHIN GROUP (ORDER BY w) FROM nothing",
    "expression_keys": "SELECT v / 10, tag, sum(price) / count(*) FROM fact GROUP BY 1, 2",
    "dependent_column": "SELECT d.k, d.name, count(*) FROM fact JOIN dim d USING (k) GROUP BY d.k",
    "having": "SELECT k FROM fact GROUP BY k HAVING avg(price) > 130 AND count(*) > 10",
    "top_groups": "SELECT k, sum(price) FROM fact GROUP BY k ORDER BY 2 DESC, 1 LIMIT 5",
    "distinct": "SELECT DISTINCT tag, g FROM fact",
    "distinct_groups": "SELECT DISTINCT count(*) FROM fact GROUP BY k",
    "count_distinct": "SELECT g, count(DISTINCT k), sum(DISTINCT k), count(DISTINCT tag) FILTER (WHERE flag), "
    "count(*), max(tag) FROM fact GROUP BY g",
    "distinct_after_marks": "SELECT count(DISTINCT w), count(*) FROM uniq u "
    "WHERE EXISTS (SELECT FROM fact f WHERE f.k = u.k)",
    "percentiles": "SELECT g, percentile_cont(0.25) WITHIN GROUP (ORDER BY v), "
    "percentile_disc(0.9) WITHIN GROUP (ORDER BY k), count(*) FROM fact GROUP BY g",
    "percentile_arrays": "SELECT g, percentile_cont(ARRAY[0.9, 0, 0.333]) WITHIN GROUP (ORDER BY k), "
    "percentile_disc(ARRAY[0.5, 1]) WITHIN GROUP (ORDER BY price) FILTER (WHERE g > 1) FROM fact GROUP BY g",
    "rollup": "SELECT g, tag, grouping(g, tag), count(*), avg(v), min(tag) FROM fact GROUP BY ROLLUP (g, tag)",
    "cube_having": "SELECT g + 1, flag, sum(v) FROM fact GROUP BY CUBE (g + 1, flag) "
    "HAVING grouping(flag) = 1 OR sum(v) > 19200",
    "sets_distinct": "SELECT g, flag, count(DISTINCT k) FROM fact GROUP BY GROUPING SETS (g, flag, (), g)",
    "sets_of_nothing": "SELECT k, count(*), sum(w) FROM nothing GROUP BY ROLLUP (k)",
}

SUBQUERIES = {
    "in_from": "SELECT n, count(*) FROM (SELECT k, count(*) AS n FROM fact GROUP BY k) s GROUP BY n",
    "view": "SELECT w, sum(total) FROM totals JOIN uniq USING (k) WHERE n > 10 GROUP BY w",
    "barrier_view": "SELECT count(*) FROM guarded WHERE 100 / v > 2",
    "feed_in_subquery": "SELECT max(n) FROM (SELECT name, count(*) AS n FROM fact JOIN dim USING (k) GROUP BY 1) s",
    "sets_in_from": "SELECT g, max(n) FROM (SELECT g, count(*) AS n FROM fact GROUP BY CUBE (g, flag)) s GROUP BY g",
    "cte": "WITH c AS (SELECT k, sum(v) AS s FROM fact GROUP BY k) "
    "SELECT count(*) FROM c a JOIN c b ON b.k = a.k + 1 AND b.s > a.s",
    "cte_in_init_plan": "WITH c AS (SELECT k, sum(v) AS s FROM fact GROUP BY k) "
    "SELECT k FROM c WHERE s > (SELECT avg(s) + 50 FROM c)",
    "cte_feed": "WITH c AS MATERIALIZED (SELECT * FROM dim) SELECT count(*), sum(w) FROM fact JOIN c USING (k)",
    "init_plan": "SELECT count(*) FROM fact WHERE v > (SELECT avg(w) FROM uniq)",
    "init_plan_in_subquery": "SELECT max(n) FROM (SELECT g, count(*) AS n FROM fact JOIN dim USING (k) "
    "WHERE v > (SELECT max(w) FROM uniq) AND dim.w < (SELECT max(k2) - 4 FROM dup) GROUP BY g) s",
    "init_plan_in_feed": "SELECT count(*), sum(v) FROM fact "
    "JOIN (SELECT k FROM dim WHERE k > (SELECT min(k) FROM dim) ORDER BY k LIMIT 50) s USING (k)",
    "not_in": "SELECT count(*) FROM fact WHERE k NOT IN (SELECT k FROM uniq)",
    "not_in_null": "SELECT count(*) FROM fact WHERE k NOT IN (SELECT k FROM dup)",
    "not_in_nothing": "SELECT count(*) FROM fact WHERE k NOT IN (SELECT k FROM nothing)",
    "not_in_pairs": "SELECT count(*) FROM fact WHERE (k, k2) NOT IN (SELECT k, k2 FROM dup WHERE w < 30)",
    "not_in_heap": "SELECT count(*) FROM fact WHERE k NOT IN (SELECT k FROM dim ORDER BY k LIMIT 50)",
    "not_in_computed_heap": "SELECT count(*) FROM fact WHERE k NOT IN (SELECT k + 1 FROM dim WHERE k % 2 = 0)",
    "in_as_key": "SELECT k IN (SELECT k FROM dup), count(*) FROM fact GROUP BY 1",
    "all": "SELECT v > ALL (SELECT d.k2 FROM dup d WHERE d.k = f.k), count(*) FROM fact f GROUP BY 1",
    "exists_or": "SELECT count(*) FROM fact f WHERE flag OR EXISTS (SELECT FROM uniq u WHERE u.k = f.k)",
    "exists_or_condition": "SELECT count(*) FROM fact f "
    "WHERE flag OR EXISTS (SELECT FROM dup d WHERE d.k = f.k AND d.w > f.v)",
    "correlated_avg": "SELECT count(*) FROM dup d WHERE w < (SELECT 2 * avg(v) FROM fact f WHERE f.k = d.k)",
    "correlated_count": "SELECT name FROM uniq u WHERE (SELECT count(*) FROM dup d WHERE d.k = u.k) = 0",
    "correlated_sideways": "SELECT name FROM uniq u "
    "WHERE u.k < 20 AND w < (SELECT count(DISTINCT g) + 2 FROM fact f WHERE f.k = u.k AND f.k2 = u.w)",
    "correlated_join": "SELECT count(*) FROM uniq u "
    "WHERE w * 100 < (SELECT max(d.w + f.v) FROM fact f JOIN dup d USING (k) WHERE f.k = u.k)",
    "correlated_after_join": "SELECT sum(price) FROM fact f JOIN uniq u USING (k) "
    "WHERE u.w = 1 AND v < (SELECT avg(v) FROM fact o WHERE o.k = f.k)",
    "correlated_in_having": "SELECT k FROM dup d GROUP BY k HAVING count(*) > (SELECT min(w) FROM uniq u WHERE u.k = d.k)",
    "correlated_row": "SELECT (SELECT coalesce(w, 9) FROM uniq u WHERE u.k = f.k), count(*) FROM fact f GROUP BY 1",
    "target_subquery": "SELECT name, (SELECT sum(price) FROM fact f WHERE f.k = u.k) FROM uniq u",
    "target_subquery_sideways": "SELECT k, (SELECT count(*) FROM fact f WHERE f.k = u.k) + 1 FROM uniq u WHERE k < 9",
    "target_subquery_sorted": "SELECT k, (SELECT sum(v) FROM fact f WHERE f.k = d.k) FROM dim d ORDER BY 2, 1 LIMIT 4",
    "target_subquery_of_groups": "SELECT g, EXISTS (SELECT FROM uniq u WHERE u.k = f.g), count(*) FROM fact f GROUP BY g",
    "target_subquery_of_function": "SELECT n, (SELECT max(v) FROM fact WHERE k = n) FROM generate_series(1, 9) n",
    "heap_outer": "SELECT name FROM dim d WHERE w > 0 AND (SELECT count(*) FROM fact f WHERE f.k = d.k) > 10",
    "partitions_sideways": "SELECT count(*) FROM parted p WHERE v < 40 AND v < ALL (SELECT v FROM fact WHERE k = p.k)",
    "correlated_heap": "SELECT sum((SELECT max(w) FROM dim d WHERE d.k = f.k AND d.w > 1)) FROM fact f",
}

WINDOWS = {
    "window_over_groups": "SELECT g, sum(count(*)) OVER (ORDER BY g) FROM fact GROUP BY g",
    "distinct_on": "SELECT DISTINCT ON (g) g, id FROM fact WHERE v = 1 ORDER BY g, id",
    "sorted_subquery": "SELECT g, array_agg(id) FROM (SELECT * FROM fact WHERE v = 1 ORDER BY id DESC) s "
    "WHERE g = 1 GROUP BY g",
    "running_sum": "SELECT id, sum(price) OVER w, lag(tag) OVER w, row_number() OVER w FROM fact "
    "WINDOW w AS (PARTITION BY k ORDER BY id)",
    "shared_sorts": "SELECT id, rank() OVER (PARTITION BY tag ORDER BY v, g), avg(v) OVER (PARTITION BY tag), "
    "count(k) FILTER (WHERE flag) OVER (), cume_dist() OVER (ORDER BY price DESC) FROM fact",
    "sliding_extremes": "SELECT id, min(v) OVER w, max(tag) OVER w, sum(v / 4::float8) OVER w FROM fact "
    "WINDOW w AS (ORDER BY id ROWS BETWEEN 70 PRECEDING AND 3 FOLLOWING EXCLUDE CURRENT ROW)",
    "range_frame": "SELECT id, count(*) OVER (ORDER BY k DESC RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING), "
    "sum(v) OVER (ORDER BY k GROUPS 2 PRECEDING EXCLUDE TIES) FROM fact",
    "window_lists": "SELECT id, string_agg(tag, '/') OVER w, array_agg(price) OVER w FROM fact "
    "WINDOW w AS (PARTITION BY g ORDER BY id ROWS 2 PRECEDING)",
    "window_below_join": "SELECT name, sum(n) FROM (SELECT k, row_number() OVER (PARTITION BY k ORDER BY id) AS n "
    "FROM fact) s JOIN uniq USING (k) WHERE n <= 3 GROUP BY name",
    "distinct_over_window": "SELECT DISTINCT g, ntile(4) OVER (PARTITION BY g ORDER BY id) FROM fact",
}

SETS = {
    "limited_subquery": "SELECT count(*) FROM fact JOIN (SELECT k FROM parted GROUP BY k ORDER BY k LIMIT 5) p USING (k)",
    "except": "SELECT k FROM fact WHERE v < 9 EXCEPT SELECT k FROM dup",
    "union": "SELECT k, tag FROM fact UNION SELECT k, tag FROM dup UNION SELECT k, name FROM dim ORDER BY 1, 2 LIMIT 900",
    "intersect_all": "SELECT k, k2 FROM fact INTERSECT ALL SELECT k, k2 FROM dup",
    "nested_sets": "SELECT count(*), sum(k) FROM (SELECT k FROM fact EXCEPT ALL "
    "(SELECT k FROM uniq INTERSECT SELECT k FROM dup)) s",
    "subquery_with_offset": "SELECT count(*), sum(v) FROM (SELECT v FROM fact ORDER BY g DESC, id "
    "OFFSET 20 FETCH FIRST 90 ROWS WITH TIES) s",
    "series": "SELECT n, count(id) FROM generate_series(90, 110, 2) n LEFT JOIN (SELECT * FROM fact) f ON v = n GROUP BY n",
}

CORRELATIONS = {
    "lateral": "SELECT d.k, s.n FROM dim d, LATERAL (SELECT count(*) AS n FROM fact WHERE v < d.k) s WHERE d.k < 12",
    "lateral_init_plan": "SELECT d.k, (SELECT max(n) FROM (SELECT g, count(*) AS n FROM fact "
    "WHERE v < (SELECT max(w) FROM dup WHERE w < d.k) GROUP BY g) s) FROM dim d WHERE d.k < 12",
    "inequality_correlation": "SELECT k FROM uniq u WHERE k < 9 AND k < (SELECT count(*) FROM dup d WHERE d.k < u.k)",
    "lateral_top_rows": "SELECT u.k, s.id FROM uniq u LEFT JOIN LATERAL "
    "(SELECT id FROM fact WHERE k = u.k ORDER BY v DESC, id LIMIT u.w) s ON id % 2 = 0",
    "lateral_series": "SELECT g, sum(n) FROM fact, generate_series(v % 3, g) n GROUP BY g",
    "lateral_values": "SELECT name, sum(x) FROM fact, LATERAL (VALUES ('k', k), ('v', v + g)) p(name, x) GROUP BY name",
    "lateral_placeholder": "SELECT u.k, s.x FROM uniq u LEFT JOIN LATERAL (SELECT k, u.w + w AS x FROM dup) s ON s.k = u.k",
    "correlated_groups": "SELECT k FROM uniq u WHERE w IN (SELECT count(*) % 5 FROM dup WHERE k <= u.k GROUP BY tag)",
    "correlated_set": "SELECT k FROM uniq u WHERE k < 40 AND EXISTS "
    "(SELECT w FROM dup WHERE k = u.k EXCEPT SELECT v FROM fact WHERE g = u.w)",
    "correlated_row": "SELECT k FROM uniq u WHERE (k, w) < (SELECT max(w), min(k2) FROM dup WHERE k = u.k)",
    "correlated_two_levels": "SELECT k, (SELECT count(*) FROM dup d WHERE d.k = u.k AND "
    "w > (SELECT avg(v) FROM fact WHERE g = u.w AND k2 = d.k2)) FROM uniq u",
    "subquery_in_outer_join": "SELECT count(*), count(d.w), sum(u.k) FROM uniq u FULL JOIN dup d ON d.k = u.k "
    "AND EXISTS (SELECT FROM fact WHERE v = d.w AND g = u.w)",
}

ORDERED_AGGREGATES = {
    "array_after_join": "SELECT w, array_agg(id ORDER BY id) FROM fact JOIN uniq USING (k) WHERE v = 1 GROUP BY w",
    "deviation_in_having": "SELECT k FROM fact GROUP BY k HAVING count(*) > 10 AND stddev(v) > 28",
    "deviation_in_subquery": "SELECT count(*), count(sd) FROM fact "
    "JOIN (SELECT k, stddev(w) AS sd FROM dup GROUP BY k) s USING (k)",
    "lists": "SELECT g, string_agg(tag, ',' ORDER BY v DESC, id), array_agg(DISTINCT k2 ORDER BY k2 DESC), "
    "array_agg(code ORDER BY id) FILTER (WHERE v = 3), count(*) FROM fact GROUP BY g",
    "mode": "SELECT g, mode() WITHIN GROUP (ORDER BY tag DESC), percentile_disc(0.3) WITHIN GROUP (ORDER BY tag), "
    "percentile_cont(0.9) WITHIN GROUP (ORDER BY id DESC), sum(v ORDER BY id) FROM fact GROUP BY ROLLUP (g)",
    "distinct_rows": "SELECT g, count(DISTINCT (flag, k2)), count(DISTINCT (k, tag)) FILTER (WHERE v > 9) FROM fact GROUP BY g",
}

SHAPES = SCANS | JOINS | GROUPS | SUBQUERIES | WINDOWS | SETS | CORRELATIONS | ORDERED_AGGREGATES

# The engine runs a part of each of these, and PostgreSQL the rest.
MIXED = {
    "window_feed": "SELECT r, count(*) FROM fact "
    "JOIN (SELECT k, rank() OVER (ORDER BY w) AS r FROM dim) d USING (k) GROUP BY r",
    "subquery_that_may_raise": "SELECT count(*) FROM fact WHERE fact.v > 3 AND k NOT IN (SELECT k + 1 FROM dim ORDER BY k LIMIT 50)",
    "local_filter": "SELECT count(*) FROM fact WHERE v < 50 AND opaque(id) % 3 = 0",
    "local_filter_joined": "SELECT w, count(*) FROM fact JOIN uniq USING (k) WHERE v < 50 AND opaque(id) > 9 GROUP BY w",
    "local_join": "SELECT count(*) FROM fact f JOIN uniq u USING (k) JOIN dup d ON opaque(d.w + u.w) = f.v WHERE v < 2",
    "init_plan_in_fed_union": "SELECT count(*), sum(v) FROM fact JOIN (SELECT 3 AS k UNION (SELECT k "
    "FROM generate_series(1, 9) k WHERE k > (SELECT min(k) FROM dim) LIMIT 9)) s USING (k) WHERE v < 90",
    "local_having": "SELECT k, count(*) FROM fact GROUP BY k HAVING count(*) > 10 AND opaque(max(v)) > 95",
    "percentile_array_elements": "SELECT g, p[2] FROM (SELECT g, percentile_disc(ARRAY[0.1, 0.7]) WITHIN GROUP "
    "(ORDER BY v) AS p FROM fact GROUP BY g) s ORDER BY 2, 1",
    "local_target": "SELECT opaque(g), (SELECT count(*) FROM dim WHERE w < f.g), count(*) FROM fact f GROUP BY g",
    "local_partitions": "SELECT count(*) FROM parted WHERE v < 900 AND opaque(k) % 3 = 0",
    "recursive": "WITH RECURSIVE r (n) AS (SELECT min(k) FROM uniq UNION "
    "SELECT u.k FROM r JOIN uniq u ON u.k = r.n + 2 WHERE u.k < 9) SELECT * FROM r",
    "one_time_filter": "SELECT id FROM fact WHERE (SELECT count(*) FROM dim) > 5 AND v < 2",
    "local_key": "SELECT steady(g % 3), count(*), min(tag), bool_or(flag) FROM fact GROUP BY 1 HAVING max(v) > 9",
    "local_key_sums": "SELECT concat(tag, flag), sum(v), sum(k2), sum(price), sum(price / -1e6), sum(v / 4::float8), "
    "sum(price) FILTER (WHERE g = 9) FROM fact GROUP BY 1",
    "local_key_averages": "SELECT steady(g) / 2, avg(v), avg(k2), avg(price), avg(v::float4), "
    "avg(k) FILTER (WHERE g = 0), avg(price) FILTER (WHERE g = 0), avg(v::float8) FILTER (WHERE g = 0) "
    "FROM fact GROUP BY 1",
    "distinct_aggregates": "SELECT g, json_agg(DISTINCT tag), count(DISTINCT (flag, k2)), max(k2) "
    "FROM fact GROUP BY g",
    "numbered_subquery": "SELECT id, row_number() OVER () FROM (SELECT * FROM fact WHERE v = 1 ORDER BY id DESC) s "
    "WHERE steady(id) > 9 ORDER BY 1",
    "simplified_key": "SELECT NOT (g < 2), count(*) FROM fact WHERE v < 50 GROUP BY g < 2",
    "simplified_key_in_having": "SELECT count(*) FROM fact WHERE v < 50 GROUP BY g < 2 HAVING NOT (g < 2) OR count(*) < 9",
    "local_key_case": "SELECT CASE steady(g) WHEN w THEN 1 END, count(*) FROM fact JOIN uniq USING (k) GROUP BY 1",
}
