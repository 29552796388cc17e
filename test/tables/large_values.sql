-- Values that are stored apart outlast the versions that they came with.
CREATE FUNCTION noise(seed int, length int) RETURNS text IMMUTABLE LANGUAGE sql
    RETURN (SELECT left(string_agg(md5((seed + n)::text), ''), length) FROM generate_series(0, length / 32) n);
CREATE TABLE files (id int PRIMARY KEY, reads int, body text, copy bytea) USING :am;
CREATE VIEW digest (files, reads, bytes, hash, copied) AS
    SELECT count(*), sum(reads), sum(length(body)), sum(hashtext(body)), sum(hashtext(copy::text)) FROM files;
INSERT INTO files SELECT n, 0, CASE WHEN n % 500 = 0 THEN noise(n, 131070 + n / 500) ELSE n::text END FROM generate_series(1, 2000) n;
INSERT INTO files VALUES (-1, 0, noise(1, 300000), noise(2, 200000)::bytea), (-2, 0, repeat('ab', 500000), NULL);
TABLE digest;
SELECT id FROM files WHERE body = noise(1500, 131073) OR body = '';
SELECT count(*) FROM files WHERE body > 'a';

UPDATE files SET reads = reads + 1 WHERE id IN (-1, 1000, 2000);
UPDATE files SET reads = reads + 1 WHERE id < 1600;
VACUUM files;
UPDATE files SET body = overlay(body PLACING '!' FROM 200000) WHERE id = -1;
UPDATE files SET body = convert_from(copy, 'UTF8'), copy = body::bytea WHERE id = -1;
BEGIN;
UPDATE files SET reads = 9, body = noise(3, 140000) WHERE id = 1500;
UPDATE files SET reads = 9 WHERE id = -2;
ROLLBACK;
DELETE FROM files WHERE id = 2000;
VACUUM files;
VACUUM files;
INSERT INTO files VALUES (-3, 0, noise(4, 900000));
TABLE digest;

-- Other tables, triggers and rewrites get the values, and no link.
CREATE TABLE copied USING heap AS TABLE files;
CREATE FUNCTION measure() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN new.reads = length(old.body); RETURN new; END$$;
CREATE TRIGGER measure BEFORE UPDATE ON files FOR EACH ROW EXECUTE FUNCTION measure();
WITH moved AS (UPDATE files SET id = id - 10 WHERE id < 0 RETURNING id, reads, md5(body)) TABLE moved ORDER BY id;
INSERT INTO files VALUES (-11) ON CONFLICT (id) DO UPDATE SET copy = NULL RETURNING reads, md5(body);
CLUSTER files USING files_pkey;
TABLE digest;
DROP TABLE files CASCADE;
SELECT sum(hashtext(copied::text)) FROM copied;
