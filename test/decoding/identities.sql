-- Each replica identity, with old rows in a segment, in the tail and still in the loader.
CREATE TABLE keyed (id int PRIMARY KEY, code text NOT NULL UNIQUE, price numeric, day date, tags text[]);
CREATE TABLE indexed (LIKE keyed INCLUDING ALL);
CREATE TABLE whole (LIKE keyed);
CREATE TABLE nothing (LIKE keyed INCLUDING ALL);
CREATE TABLE keyless (LIKE keyed);
CREATE TABLE deferred (LIKE keyed, PRIMARY KEY (id) DEFERRABLE);
CREATE UNIQUE INDEX pair ON indexed (code, id) INCLUDE (price);
ALTER TABLE indexed REPLICA IDENTITY USING INDEX pair;
ALTER TABLE whole REPLICA IDENTITY FULL;
ALTER TABLE nothing REPLICA IDENTITY NOTHING;

SELECT replace(statement, '@', name)
FROM unnest('{keyed, indexed, whole, nothing, keyless, deferred}'::text[]) name, unnest(ARRAY[
    $$INSERT INTO @ SELECT n, 'c' || n, nullif(n % 9, 0) * 0.25, date '2020-01-01' + n, ARRAY['a', n::text]
      FROM generate_series(1, 1100) n$$,
    $$INSERT INTO @ VALUES (0, 'zero', 'NaN', NULL, '{}')$$,
    $$UPDATE @ SET price = 1.500 WHERE id % 100 = 0$$,
    $$UPDATE @ SET id = id, code = code || '' WHERE id < 3$$,
    $$UPDATE @ SET id = -id WHERE id % 150 = 1$$,
    $$UPDATE @ SET code = upper(code), tags = NULL WHERE id % 200 = 0$$,
    $$DELETE FROM @ WHERE id % 90 = 0$$,
    $$VACUUM @$$,
    $$SELECT FROM @ WHERE id < 20 FOR UPDATE$$,
    $$INSERT INTO @ SELECT n, 'd' || n FROM generate_series(2001, 2300) n;
      UPDATE @ SET day = 'infinity' WHERE id > 2100; DELETE FROM @ WHERE id > 2050$$]) statement
\gexec

DROP INDEX pair;
UPDATE indexed SET id = 5000 WHERE id = 5;
DELETE FROM indexed WHERE id = 6;
