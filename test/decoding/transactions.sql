-- Savepoints, failures, prepared transactions and replication origins.
CREATE TABLE items (id int PRIMARY KEY, note text);
BEGIN;
INSERT INTO items SELECT generate_series(1, 300), 'kept';
SAVEPOINT outer_point;
INSERT INTO items SELECT generate_series(301, 2000), 'undone';
SAVEPOINT inner_point;
UPDATE items SET note = noise(70000) WHERE id = 1;
RELEASE inner_point;
DELETE FROM items;
ROLLBACK TO outer_point;
UPDATE items SET note = noise(40000) WHERE id = 2;
SELECT pg_logical_emit_message(true, 'between', 'two changes');
DELETE FROM items WHERE id = 3;
COMMIT;

BEGIN;
INSERT INTO items SELECT generate_series(301, 2000), 'aborted';
ROLLBACK;

DO $$ BEGIN
    FOR i IN 220..320 LOOP
        BEGIN
            INSERT INTO items VALUES (i, noise(i * 10));
        EXCEPTION WHEN unique_violation THEN
            UPDATE items SET note = 'twice' WHERE id = i;
        END;
    END LOOP;
END $$;

BEGIN;
INSERT INTO items SELECT generate_series(1001, 2200), 'prepared';
UPDATE items SET note = noise(70000) WHERE id = 4;
PREPARE TRANSACTION 'kept';
BEGIN;
DELETE FROM items WHERE id = 5;
PREPARE TRANSACTION 'undone';
DELETE FROM items WHERE id = 6;
COMMIT PREPARED 'kept';
ROLLBACK PREPARED 'undone';

-- The plugins are told to leave out what has an origin.
SELECT pg_replication_origin_create('elsewhere'), pg_replication_origin_session_setup('elsewhere');
BEGIN;
INSERT INTO items VALUES (-1, noise(70000));
UPDATE items SET note = 'remote' WHERE id = 7;
DELETE FROM items WHERE id = 8;
COPY items (id) FROM PROGRAM 'seq 3001 3010';
SELECT pg_replication_origin_session_reset();
DELETE FROM items WHERE id = 9;
COMMIT;
SELECT pg_replication_origin_drop('elsewhere');
