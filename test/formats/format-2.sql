-- Fills three tables of access method :am, in schema :name, with all that format 2 added. Each step starts at a
-- fixed xid, so running it on heap tables gives a cluster the commits and aborts of the one that wrote the files.
-- format-2.tar.xz holds the strata tables and the key that version 1.1 made. Neither file may change.

CREATE SCHEMA :name;
SET search_path = :name;
SET default_table_access_method = :am;
SELECT :'am' = 'strata' AS is_strata \gset

CREATE TABLE items (id int, price numeric, name text, number bigint, key text, sentence text, body text);
CREATE TABLE clustered (id int, price numeric, name text);
CREATE TABLE moved (id int PRIMARY KEY, price numeric, name text);

\if :fill
CREATE PROCEDURE pg_temp.skip_to(next bigint) LANGUAGE plpgsql AS $$
BEGIN
    WHILE txid_current() < next - 1 LOOP COMMIT; END LOOP;
    ASSERT txid_current() = next - 1;
END $$;
CREATE TEMPORARY VIEW source (id, price, name, number, key, sentence, body) AS
SELECT n, n % 7 * 0.25, 'name ' || n % 100, n * 7919 % 10007 * 20::int8, 'key ' || n * 7919 % 10007,
       repeat('the same few words ', 30) || n % 10 || repeat('é', n / 10),
       CASE WHEN n % 1000 = 0 THEN repeat(md5(n::text), 5000) END
FROM generate_series(1, 4000) n;

-- A segment of several inserters, with a primer, bounds, Bloom filters and large values. Erasing wipes pages.
CALL pg_temp.skip_to(1000);
INSERT INTO items SELECT * FROM source WHERE id <= 2400;
BEGIN;
INSERT INTO items SELECT * FROM source WHERE id BETWEEN 2401 AND 2450;
INSERT INTO items SELECT * FROM source WHERE id BETWEEN 2451 AND 2500;
COMMIT;
DELETE FROM items WHERE id % 97 = 0;
\if :is_strata
CALL strata.reorganize('items');
\endif

-- A frozen segment of one inserter, and a horizon in the metapage.
CALL pg_temp.skip_to(1100);
BEGIN;
INSERT INTO moved SELECT id, price, name FROM source WHERE id <= 1100;
INSERT INTO clustered SELECT id, price, name FROM source WHERE id <= 1100;
COMMIT;
VACUUM (FULL, FREEZE) clustered;

-- Rows that are frozen while locked, rows that have been moved, and chores that an open transaction and
-- INDEX_CLEANUP leave undone.
CALL pg_temp.skip_to(1190);
INSERT INTO items SELECT id, price, name FROM source WHERE id BETWEEN 2501 AND 2560;
INSERT INTO items SELECT id, price, name FROM source WHERE id BETWEEN 2561 AND 2620;
INSERT INTO items SELECT id, price, name FROM source WHERE id BETWEEN 3001 AND 4000;
CALL pg_temp.skip_to(1200);
BEGIN;
SELECT FROM items WHERE id = 5 OR id > 2500 AND id % 10 = 4 AND id % 301 <> 0 FOR SHARE;
PREPARE TRANSACTION 'locker';
\if :is_strata
CALL strata.reorganize('items');
SELECT strata.set_order('moved', '{name}');
CALL strata.reorganize('moved');
\endif
CALL pg_temp.skip_to(1300);
BEGIN;
INSERT INTO moved VALUES (-1), (-2);
ROLLBACK;
VACUUM (INDEX_CLEANUP OFF) moved;

-- Shared states, a block with a state page of its own, and large values in the tail.
CALL pg_temp.skip_to(1400);
SELECT FROM items WHERE id = 5 FOR KEY SHARE;
DELETE FROM items WHERE id % 301 = 0;
UPDATE items SET price = -1 WHERE id BETWEEN 990 AND 1010;
INSERT INTO items SELECT * FROM source WHERE id = 3000;
BEGIN;
DELETE FROM items WHERE id % 400 = 3;
ROLLBACK;
DO $$BEGIN FOR n IN 1600..1750 LOOP DELETE FROM items WHERE id = n; END LOOP; END$$;
CALL pg_temp.skip_to(1500);
\endif
