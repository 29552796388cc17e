-- Changes to a table's definition. A rewrite gives no change, and changes after it go on.
CREATE TABLE items (id int PRIMARY KEY, gone text, note text, twice int GENERATED ALWAYS AS (id * 2) STORED);
ALTER TABLE items REPLICA IDENTITY FULL;
INSERT INTO items SELECT n, 'gone', 'note ' || n FROM generate_series(1, 1100) n;
INSERT INTO items VALUES (0, noise(70000), noise(9000));
BEGIN;
ALTER TABLE items DROP gone, ADD added text DEFAULT 'missing', ADD empty int;
UPDATE items SET id = id + 2000 WHERE id < 2;
INSERT INTO items SELECT generate_series(3001, 3200);
ALTER TABLE items ALTER empty TYPE bigint USING id;
DELETE FROM items WHERE id IN (2, 3001);
COMMIT;

SELECT unnest(ARRAY[rewrite, format('UPDATE items SET note = noise(9000) WHERE id = %s', 10 + n)])
FROM unnest(ARRAY[
    'VACUUM FULL items',
    'CLUSTER items USING items_pkey',
    'ALTER TABLE items ADD number serial',
    'ALTER TABLE items SET ACCESS METHOD heap',
    'ALTER TABLE items SET ACCESS METHOD ' || current_setting('default_table_access_method'),
    'ALTER TABLE items SET UNLOGGED',
    'ALTER TABLE items SET LOGGED']) WITH ORDINALITY AS rewrites (rewrite, n)
\gexec

CREATE MATERIALIZED VIEW recent AS SELECT id, note FROM items WHERE id > 10;
CREATE UNIQUE INDEX ON recent (id);
REFRESH MATERIALIZED VIEW recent;
UPDATE items SET note = 'refreshed' WHERE id = 30;
REFRESH MATERIALIZED VIEW CONCURRENTLY recent;

-- The first column that needs a TOAST table.
CREATE TABLE narrow (id int);
INSERT INTO narrow VALUES (1);
ALTER TABLE narrow ADD body text;
UPDATE narrow SET body = noise(70000);
DROP TABLE narrow;
