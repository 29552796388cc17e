-- Large changes, whose rows the engine finds and storage marks ahead of the executor.
CREATE TABLE stock (id int PRIMARY KEY, shelf int, amount numeric(8, 2) CHECK (amount < 9000), note text) USING :am;
CREATE TABLE moves (id int, change int) USING :am;
INSERT INTO stock SELECT n, n % 10, n % 700, nullif('note ' || n % 50, 'note 7') FROM generate_series(1, 6000) n;
INSERT INTO stock SELECT n, n % 10, 1, 'late' FROM generate_series(6001, 6100) n;
INSERT INTO moves SELECT n * 3, n % 5 FROM generate_series(1, 2500) n;
ANALYZE stock, moves;
CREATE VIEW digest AS SELECT count(*), sum(hashtext(stock::text)) FROM stock;

UPDATE stock SET amount = amount + 1, note = upper(note) WHERE shelf < 3;
DELETE FROM stock WHERE shelf = 9 AND note LIKE 'note%';
UPDATE stock SET amount = amount + change FROM moves WHERE moves.id = stock.id AND change > 1;
DELETE FROM stock USING moves WHERE moves.id = stock.id AND change = 0 AND shelf > 4;
DELETE FROM stock WHERE shelf = 8 AND NOT EXISTS (SELECT FROM moves WHERE moves.id = stock.id);
TABLE digest;
UPDATE stock SET amount = -amount WHERE shelf = 4 AND id % 7 = 0 AND id < 5900 AND id % 3 > 0 AND amount > 0 RETURNING id, amount;
MERGE INTO stock USING moves ON moves.id = stock.id
    WHEN MATCHED THEN UPDATE SET amount = amount + change WHEN NOT MATCHED THEN INSERT VALUES (moves.id, 0, change);
MERGE INTO stock USING moves ON moves.id = stock.id AND shelf = 1 WHEN MATCHED THEN DELETE;
MERGE INTO stock USING moves ON moves.id = stock.id
    WHEN MATCHED AND change = 1 THEN DELETE WHEN MATCHED AND change = 2 THEN UPDATE SET note = 'merged';
TABLE digest;

-- A row that comes twice is changed once, and MERGE refuses it.
UPDATE stock SET amount = amount + 1 FROM moves WHERE moves.id / 12 = stock.id;
DELETE FROM stock USING moves WHERE moves.id / 12 = stock.id AND shelf = 2;
MERGE INTO stock USING moves ON moves.id / 12 = stock.id WHEN MATCHED THEN UPDATE SET amount = 0;
TABLE digest;

-- A late failure undoes all, a key is free only once its row has gone, and a command sees those before it.
UPDATE stock SET amount = id * 2 WHERE shelf < 7;
UPDATE stock SET id = id + 1 WHERE id > 3000;
BEGIN;
UPDATE stock SET amount = 5 WHERE shelf = 5;
SAVEPOINT undone;
DELETE FROM stock WHERE amount = 5;
ROLLBACK TO undone;
SELECT count(*) FROM (SELECT FROM stock WHERE id % 40 = 5 FOR SHARE) locked;
UPDATE stock SET amount = amount + (SELECT count(*) FROM stock WHERE amount = 5) WHERE amount = 5;
COMMIT;
TABLE digest;

-- Whatever can look at the table sees only the rows before its own changed.
CREATE TABLE small (id int, seen bigint) USING :am;
INSERT INTO small SELECT generate_series(1, 300);
CREATE FUNCTION count_small() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RETURN (SELECT count(*) FROM small); END$$;
UPDATE small SET seen = count_small() WHERE id > 0;
SELECT min(seen), max(seen) FROM small;
ALTER TABLE small ADD CONSTRAINT whole CHECK (count_small() = 300);
UPDATE small SET seen = 0 WHERE id > 0;
ALTER TABLE small DROP CONSTRAINT whole;
CREATE SEQUENCE numbers;
UPDATE small SET seen = nextval('numbers') WHERE id > 200 RETURNING seen - currval('numbers');
CREATE FUNCTION spare_even() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RETURN CASE WHEN old.id % 2 = 1 THEN old END; END$$;
CREATE TRIGGER spare BEFORE DELETE ON small FOR EACH ROW EXECUTE FUNCTION spare_even();
DELETE FROM small WHERE id > 0;
DROP TRIGGER spare ON small;
DELETE FROM small WHERE id > 100 RETURNING xpath('//count/text()', query_to_xml('SELECT count(*) FROM small', false, true, ''));

-- So do a trigger's condition, a generated column and an index, which are evaluated between rows.
CREATE TABLE watched (id int, n int) USING :am;
INSERT INTO watched SELECT n, 0 FROM generate_series(1, 300) n;
CREATE FUNCTION rows_left() RETURNS bigint LANGUAGE plpgsql AS $$BEGIN RETURN (SELECT count(*) FROM watched); END$$;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE WARNING USING ERRCODE = '01000'; RETURN NULL; END$$;
CREATE TRIGGER tell AFTER UPDATE ON watched FOR EACH ROW WHEN (rows_left() <> 300) EXECUTE FUNCTION tell();
UPDATE watched SET n = 1;
DROP TRIGGER tell ON watched;
CREATE DOMAIN whole AS int CHECK (VALUE = 1 OR rows_left() >= 299);
ALTER TABLE watched ADD copy whole GENERATED ALWAYS AS (n) STORED;
UPDATE watched SET n = 2;
ALTER TABLE watched DROP copy;
UPDATE watched SET n = 1;
CREATE INDEX ON watched ((n::whole));
UPDATE watched SET n = 2;
CREATE TRIGGER tell AFTER DELETE ON watched FOR EACH ROW WHEN (rows_left() = 100) EXECUTE FUNCTION tell();
DELETE FROM watched;

-- Triggers, transition tables and foreign keys get every row.
CREATE TABLE audit (action text, old_row text, new_row text);
CREATE FUNCTION audit_row() RETURNS trigger LANGUAGE plpgsql AS
    $$BEGIN INSERT INTO audit VALUES (TG_OP, old::text, new::text); RETURN NULL; END$$;
CREATE FUNCTION audit_all() RETURNS trigger LANGUAGE plpgsql AS
    $$BEGIN INSERT INTO audit SELECT 'all', gone::text FROM gone; RETURN NULL; END$$;
CREATE TABLE orders (item int REFERENCES stock ON DELETE CASCADE) USING :am;
CREATE TABLE holds (item int REFERENCES stock) USING :am;
INSERT INTO orders SELECT id FROM stock WHERE id % 4 = 0;
INSERT INTO holds SELECT max(id) FROM stock WHERE shelf = 6;
DELETE FROM stock WHERE shelf = 6;
DELETE FROM stock WHERE shelf = 4;
UPDATE orders SET item = -item WHERE item > 100;
DROP TABLE holds;
SELECT count(*), sum(item) FROM orders;
DROP TABLE orders;
CREATE TRIGGER whole AFTER DELETE ON stock REFERENCING OLD TABLE AS gone EXECUTE FUNCTION audit_all();
DELETE FROM stock WHERE shelf = 3 AND id > 3000;
CREATE TRIGGER each AFTER UPDATE OR DELETE ON stock FOR EACH ROW EXECUTE FUNCTION audit_row();
UPDATE stock SET note = 'audited' WHERE shelf = 7;
DELETE FROM stock WHERE shelf = 7 AND id > 3000;
SELECT action, count(*), sum(hashtext(audit::text)) FROM audit GROUP BY action ORDER BY action;
TABLE digest;

-- Partitions of both kinds as the target and as the source, and rows that leave theirs.
CREATE TABLE parts (id int, shelf int, note text) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (2000) USING :am;
CREATE TABLE middle PARTITION OF parts FOR VALUES FROM (2000) TO (4000) USING heap;
CREATE TABLE high (note text, shelf int, id int) USING :am;
ALTER TABLE parts ATTACH PARTITION high FOR VALUES FROM (4000) TO (9000);
CREATE UNIQUE INDEX ON parts (id);
INSERT INTO parts SELECT id, change, 'moved' FROM moves WHERE id < 2000 OR id > 2900;
INSERT INTO parts SELECT id + 1, change, 'again' FROM moves WHERE id > 0;
INSERT INTO parts SELECT id + 1, change, 'twice' FROM moves WHERE id > 0;
INSERT INTO parts SELECT id * 2 + 2, change, 'homeless' FROM moves WHERE id > 0;
UPDATE parts SET note = note || shelf WHERE shelf < 3;
UPDATE parts SET id = 8999 - id WHERE shelf = 4 AND note = 'moved';
DELETE FROM parts USING moves WHERE moves.id = parts.id AND change = 1;
UPDATE moves SET change = change + length(note) FROM parts WHERE parts.id = moves.id AND shelf > 0;
SELECT tableoid::regclass, count(*), sum(hashtext(parts::text)) FROM parts GROUP BY 1 ORDER BY 1;
SELECT count(*), sum(change) FROM moves WHERE id > 0;

-- The engine holds a tid as a number, and an array holds it as bytes.
CREATE TABLE places USING :am AS SELECT ('(' || n * 1000003::int8 || ',' || n * 16 || ')')::tid AS place FROM generate_series(0, 2000) n;
SELECT place, (ARRAY[place, '(1,2)'])[1] FROM places WHERE hashtid(place) % 400 = 0 ORDER BY 1;
SELECT count(DISTINCT place), min(place), max(place) FROM places WHERE place > '(70000,0)';
