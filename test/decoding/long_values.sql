-- Values around every size at which something changes: compression, a page, a record's block, a chunk.
CREATE TABLE docs (id int PRIMARY KEY, version int, body text, data bytea);
INSERT INTO docs SELECT n, 0, noise(n) FROM unnest('{1990, 2010, 8100, 8200, 32768, 65500, 65536, 70000}'::int[]) n;
INSERT INTO docs SELECT -n, 0, repeat('x', n) FROM unnest('{3000, 70000, 170000, 180000, 3000000}'::int[]) n;
INSERT INTO docs VALUES (1, 0, noise(1500), noise(1400)::bytea), (2, 0, noise(90000), repeat('ab', 400000)::bytea),
    (3, 0, noise(3000000), NULL);

-- An update leaves out the external values that it does not assign.
UPDATE docs SET version = 1;
UPDATE docs SET body = noise(70000) WHERE id = 70000;
UPDATE docs SET data = noise(80000)::bytea WHERE id = 2;
UPDATE docs SET id = 4 WHERE id = 2;
UPDATE docs SET body = NULL WHERE id = 65536;
INSERT INTO docs VALUES (8200, 2, noise(8200)) ON CONFLICT (id) DO UPDATE SET body = excluded.body;
INSERT INTO docs VALUES (8200, 3, noise(9000)) ON CONFLICT (id) DO UPDATE SET version = excluded.version;
CREATE FUNCTION append() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.body := NEW.body || 1; RETURN NEW; END';
CREATE TRIGGER append BEFORE UPDATE ON docs FOR EACH ROW WHEN (NEW.version = 4) EXECUTE FUNCTION append();
UPDATE docs SET version = 4 WHERE id = 4;

ALTER TABLE docs REPLICA IDENTITY FULL;
VACUUM docs;
UPDATE docs SET version = 5 WHERE id IN (4, 8100, -3000);
DELETE FROM docs WHERE id IN (3, 4, -180000);

-- A long key, which an update logs as the old key even when it stays.
CREATE TABLE long_key (key text PRIMARY KEY, version int);
INSERT INTO long_key VALUES (noise(2500), 0), (repeat('k', 20000), 0), ('short', 0);
UPDATE long_key SET version = 1;
UPDATE long_key SET key = key || '!';
DELETE FROM long_key;

-- Values that come toasted from a heap table, and expanded from PL/pgSQL.
CREATE TABLE toasted USING heap AS SELECT n AS id, 0 AS version, repeat(noise(3000 * n), n) AS body FROM generate_series(1, 3) n;
INSERT INTO docs SELECT id + 10, version, body FROM toasted;
DROP TABLE toasted;
CREATE TABLE arrays (numbers int[]);
DO 'DECLARE a int[]; BEGIN FOR i IN 1..20000 LOOP a[i] := hashint4(i); END LOOP; INSERT INTO arrays VALUES (a); END';

CREATE TABLE options (id int PRIMARY KEY, version int, main text, external text, plain text) WITH (toast_tuple_target = 4000);
ALTER TABLE options ALTER main SET STORAGE MAIN, ALTER external SET STORAGE EXTERNAL, ALTER plain SET STORAGE PLAIN;
INSERT INTO options VALUES (1, 0, noise(6000), NULL, NULL), (2, 0, noise(9000), NULL, NULL), (3, 0, NULL, noise(3000), NULL),
    (4, 0, NULL, repeat('e', 5000), NULL), (5, 0, repeat('m', 90000), noise(100), noise(7000));
UPDATE options SET version = 1;
