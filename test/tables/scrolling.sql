-- A cursor that is declared without SCROLL moves backwards when a heap table's would.
CREATE TABLE items (id int, k int, wide numeric) USING :am;
INSERT INTO items SELECT n, n % 7, CASE n WHEN 10 THEN 'NaN'::numeric ELSE n END FROM generate_series(1, 3000) n;
ANALYZE items;
CREATE FUNCTION opaque(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN -n; END';
SELECT 'BEGIN', format('DECLARE c %s FOR %s', kind, query), 'FETCH PRIOR c', 'FETCH 3 c', 'FETCH PRIOR c', 'FETCH LAST c',
    'FETCH NEXT c', 'FETCH NEXT c', 'FETCH BACKWARD 2 c', 'FETCH ABSOLUTE 2 c', 'FETCH RELATIVE 0 c', 'FETCH ALL c',
    'FETCH BACKWARD ALL c', 'FETCH NEXT c', 'MOVE LAST c', 'FETCH FIRST c', 'COMMIT', 'FETCH NEXT c', 'FETCH PRIOR c', 'CLOSE ALL'
FROM unnest('{CURSOR, SCROLL CURSOR, NO SCROLL CURSOR, CURSOR WITH HOLD}'::text[]) kind, unnest(ARRAY[
    'SELECT id FROM items WHERE k = 3 AND id < 60 ORDER BY id',
    'SELECT id + 1 FROM items WHERE k = 3 ORDER BY id DESC LIMIT 5 OFFSET 2',
    'SELECT id FROM items WHERE id < 0 ORDER BY id',
    'SELECT id FROM items WHERE id < 20 AND opaque(id) < -3 ORDER BY id',
    'SELECT id, k FROM items WHERE id < 30 ORDER BY k, opaque(id)',
    'SELECT wide FROM items WHERE id < 13 ORDER BY wide',
    'SELECT k, sum(id) FROM items GROUP BY k ORDER BY 2',
    'SELECT a.id FROM items a JOIN items b ON a.id = b.k WHERE b.id < 9 ORDER BY a.id + 0']) query \gexec
-- Every row is sent at once, and is still there afterwards.
BEGIN;
DECLARE c CURSOR FOR SELECT id FROM items WHERE id < 5 ORDER BY id;
FETCH ALL c;
FETCH BACKWARD ALL c;
COMMIT;
-- Nor does it where heap's cannot, because the engine leaves an order to a Sort.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE moods USING :am AS SELECT (enum_range(NULL::mood))[n % 2 + 1] AS m, n FROM generate_series(1, 9) n;
BEGIN;
DECLARE c CURSOR FOR SELECT m, array_agg(DISTINCT n ORDER BY n) FROM moods GROUP BY m ORDER BY m DESC;
FETCH 2 c;
FETCH PRIOR c;
ROLLBACK;
