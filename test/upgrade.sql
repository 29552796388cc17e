-- Fills schema :schema with tables of access method :am, using only what every release has.
-- Each table has the columns id, price and name.

CREATE SCHEMA :schema;
SET search_path = :schema;
SET default_table_access_method = :am;
SELECT :'am' = 'strata' AS is_strata \gset

-- Two groups, with masks, a tail, locks and aborted work.
CREATE TABLE items (id int PRIMARY KEY, price numeric, name text, extra jsonb, dropped int);
CREATE INDEX ON items (name, price) WHERE id % 10 = 0;
CREATE TABLE converted (LIKE items);
\if :is_strata
SELECT strata.set_encoding('items', 'price', 'plain'), strata.decompose('items', 'id', 12),
       strata.set_encoding('items', 'dropped', 'runs'), strata.set_encoding('converted', 'id', 'delta');
\endif
INSERT INTO items SELECT n, n % 7 * 0.25, 'name ' || n % 100, jsonb_build_object('n', n), n / 99
FROM generate_series(1, 140000) n;
DELETE FROM items WHERE id % 97 = 0;
VACUUM items;
INSERT INTO items SELECT n, 1, 'tail' FROM generate_series(140001, 140003) n;
UPDATE items SET price = NULL WHERE id % 1001 = 0;
BEGIN;
DELETE FROM items WHERE id < 500;
INSERT INTO items SELECT -n FROM generate_series(1, 2000) n;
ROLLBACK;
BEGIN;
SELECT FROM items WHERE id % 5000 = 1 FOR KEY SHARE;
SAVEPOINT makes_multixacts;
UPDATE items SET name = 'locked' WHERE id % 10000 = 1;
COMMIT;
ALTER TABLE items ADD added int DEFAULT 5, DROP dropped;

INSERT INTO converted VALUES (1, 1, 'now a heap');
ALTER TABLE converted SET ACCESS METHOD heap;

CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TYPE pair AS (number int, word text);
CREATE TABLE kinds AS
SELECT n AS id, CASE n % 500 WHEN 0 THEN 'NaN' WHEN 1 THEN 1e30 ELSE round(n * 0.125, n % 4) END AS price,
       nullif('name ' || n % 9, 'name 0') AS name, nullif(n % 9, 0)::int2 AS small, n * 3000000019 AS big,
       (n / 7.0)::float4 AS single, CASE n % 700 WHEN 1 THEN '-0' WHEN 2 THEN 'Infinity' ELSE n * 0.01::float8 END AS double,
       nullif(n % 3, 0) = 1 AS flag, date '2024-01-01' + n / 50 AS day, time '00:00' + n * interval '1 s' AS clock,
       timestamptz '2024-01-01' + n * interval '1 min' AS moment, make_interval(0, n % 14, 0, n % 40, n) AS span,
       md5(n::text)::uuid AS key, sha256(n::text::bytea) AS bytes, (n % 50)::char(4) AS padded,
       repeat('é', n % 400) || n AS sentence, ARRAY[n, NULL, n % 5] AS list, inet '10.0.0.0' + n AS address,
       int4range(n, n + 9) AS range, jsonb_build_object('k' || n % 3, n) AS document, (n % 256)::bit(8) AS bits,
       (enum_range(NULL::mood))[n % 3] AS mood, (n, 'w')::pair AS pair, point(n, -n) AS point, NULL::int AS nothing
FROM generate_series(1, 5000) n;
CREATE INDEX ON kinds USING gin (document);
CREATE INDEX ON kinds USING gist (range);
CREATE INDEX ON kinds USING hash (id);
UPDATE kinds SET small = -1 WHERE id % 100 = 7;

-- Large values in a segment and in the tail.
CREATE TABLE large (id int PRIMARY KEY, price numeric, name text, body text);
INSERT INTO large SELECT n, n, 'sealed', repeat(md5(n::text), n * 2000) FROM generate_series(1, 6) n;
VACUUM FREEZE large;
INSERT INTO large SELECT 7, 7, 'fresh', string_agg(md5(n::text), '') FROM generate_series(1, 9000) n;

CREATE TABLE parts (id int PRIMARY KEY REFERENCES items, price numeric(6, 2), name text) PARTITION BY RANGE (id);
CREATE TABLE parts_low PARTITION OF parts FOR VALUES FROM (0) TO (3000);
CREATE TABLE parts_high PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT id, price, name FROM items WHERE id < 6000 AND id % 2 = 0;
UPDATE parts SET id = id + 1 WHERE id = 2 OR id = 4000;

CREATE UNLOGGED TABLE unlogged AS SELECT * FROM parts;
CREATE MATERIALIZED VIEW stored AS SELECT * FROM parts;
CREATE TABLE empty (LIKE parts);
ANALYZE items, kinds, large, parts, unlogged, stored;

\if :is_strata
CREATE VIEW watched AS
SELECT table_name, column_name, forced_encoding, forced_bits, host_bytes, (SELECT pid FROM strata.engine_status)
FROM strata.columns LEFT JOIN strata.cache USING (table_name, column_name);
CREATE VIEW bounded AS SELECT strata.count_bounds(*), strata.avg_bounds(price), strata.sum_bounds(id) FROM items;
\endif
