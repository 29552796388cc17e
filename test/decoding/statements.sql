-- Every statement that changes rows.
CREATE TABLE items (id int PRIMARY KEY, amount int DEFAULT 0, note text);
COPY items (id) FROM PROGRAM 'seq 1 2500';
COPY (SELECT n, n, noise(CASE WHEN n % 50 = 0 THEN 70000 ELSE n % 7 * 111 END) FROM generate_series(3001, 3200) n) TO :'file';
COPY items FROM :'file';
BEGIN;
CREATE TABLE frozen (LIKE items);
COPY frozen (id) FROM PROGRAM 'seq 1 1500' (FREEZE);
TRUNCATE frozen;
COPY frozen FROM :'file' (FREEZE);
COMMIT;

INSERT INTO items SELECT generate_series(2490, 2510), 1 ON CONFLICT DO NOTHING;
INSERT INTO items VALUES (2510, 2), (2511, 2) ON CONFLICT (id) DO UPDATE SET amount = items.amount + excluded.amount;
INSERT INTO items VALUES (2511, 3) ON CONFLICT (id) DO UPDATE SET amount = 9 WHERE false;
MERGE INTO items USING (VALUES (1), (2), (3), (-1)) source (id) ON items.id = source.id
    WHEN MATCHED AND items.id = 1 THEN DELETE
    WHEN MATCHED THEN UPDATE SET note = 'merged'
    WHEN NOT MATCHED THEN INSERT VALUES (source.id, 5, 'new');
WITH moved AS (DELETE FROM items WHERE id = 10 RETURNING *) INSERT INTO items SELECT -id, amount, note FROM moved;

-- A speculative row loses to one that is inserted between its check and its index entry.
CREATE TABLE contested (id int, note text);
CREATE FUNCTION insert_rival() RETURNS void LANGUAGE sql AS $$INSERT INTO contested VALUES (1, 'winner')$$;
CREATE FUNCTION provoke(note text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
    $$BEGIN IF note <> 'winner' THEN PERFORM insert_rival(); END IF; RETURN 0; END$$;
CREATE INDEX ON contested (provoke(note));
CREATE UNIQUE INDEX ON contested (id);
INSERT INTO contested VALUES (1, noise(70000)) ON CONFLICT DO NOTHING;

CREATE TABLE children (id int PRIMARY KEY, item int REFERENCES items ON UPDATE CASCADE ON DELETE SET NULL);
INSERT INTO children VALUES (1, 20), (2, 21);
UPDATE items SET id = -20 WHERE id = 20;
DELETE FROM items WHERE id = 21;

CREATE TABLE made AS SELECT id, note FROM items WHERE id % 2 = 0;
SELECT id INTO selected FROM items WHERE id < 5;
CREATE TABLE no_columns ();
INSERT INTO no_columns SELECT FROM generate_series(1, 3);
DELETE FROM no_columns;
TRUNCATE items, made RESTART IDENTITY CASCADE;

CREATE UNLOGGED TABLE volatile AS SELECT generate_series(1, 2000) AS id, noise(10) AS note;
CREATE TEMP TABLE passing AS TABLE volatile;
UPDATE volatile SET note = noise(70000) WHERE id = 1;
DELETE FROM passing;
ALTER TABLE volatile SET LOGGED;
DELETE FROM volatile WHERE id = 2;
