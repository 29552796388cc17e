-- Leaves table :name of access method :am with rows in every state. Each step starts at a fixed xid, so running
-- it on a heap table gives a cluster the same commits, aborts and multixacts as the one that wrote a stored table.
-- states-1.xz and states-1.index.xz hold the table and the key that version 1.0 made. None of the three may change.

CREATE PROCEDURE pg_temp.skip_to(next bigint) LANGUAGE plpgsql AS $$
BEGIN
    WHILE txid_current() < next - 1 LOOP COMMIT; END LOOP;
    ASSERT txid_current() = next - 1;
END $$;
CREATE TABLE :name (id int PRIMARY KEY, price numeric, name text) USING :am;
CREATE TEMPORARY VIEW source (id, price, name) AS SELECT n, n % 7 * 0.25, 'name ' || n % 100 FROM generate_series(1, 9000) n;

-- Frozen by COPY and by VACUUM, with a mask.
CALL pg_temp.skip_to(1000);
BEGIN;
TRUNCATE :name;
COPY :name (id) FROM PROGRAM 'seq 1200' (FREEZE);
COMMIT;
CALL pg_temp.skip_to(1010);
INSERT INTO :name SELECT * FROM source WHERE id BETWEEN 1201 AND 6000;
DELETE FROM :name WHERE id % 97 = 0;

-- Sealed while a transaction that stays open keeps them from being frozen.
CALL pg_temp.skip_to(1020);
BEGIN;
SELECT FROM :name WHERE id = 5 FOR SHARE;
PREPARE TRANSACTION 'locker';
INSERT INTO :name SELECT * FROM source WHERE id BETWEEN 6001 AND 6100;
INSERT INTO :name SELECT * FROM source WHERE id BETWEEN 6101 AND 6200;
VACUUM :name;

-- A segment and a tail that VACUUM has not seen, with updates, deletes, a multixact and aborted work.
CALL pg_temp.skip_to(1030);
INSERT INTO :name SELECT * FROM source WHERE id BETWEEN 6201 AND 8900;
INSERT INTO :name SELECT * FROM source WHERE id > 8900;
UPDATE :name SET name = repeat('long ', 4000) WHERE id = 1;
DELETE FROM :name WHERE id IN (2, 6001, 7000, 8999);
BEGIN;
SELECT FROM :name WHERE id = 5 FOR KEY SHARE;
COMMIT;
BEGIN;
DELETE FROM :name WHERE id % 1000 = 3;
INSERT INTO :name SELECT -id, price, name FROM source WHERE id <= 2000;
ROLLBACK;
CALL pg_temp.skip_to(1040);
