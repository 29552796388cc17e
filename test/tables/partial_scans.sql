-- Scans that read a part of a table: its first rows, a few rows' columns, or a range of TIDs. The table has
-- two groups, with a whole segment, one with gaps, deleted rows and a tail.
CREATE TABLE t (id int, kind text, price numeric, rare int, note text, essay text) USING :am WITH (autovacuum_enabled = off);
INSERT INTO t SELECT n, 'kind ' || n % 3000, round(n * 0.37, n % 3), CASE WHEN n % 500 = 0 THEN n END,
                     CASE WHEN n % 7 > 0 THEN md5(n::text) END, CASE WHEN n % 9001 = 1 THEN repeat(n || ' words', 9000) END
FROM generate_series(1, 140000) n;
DELETE FROM t WHERE id > 131072 AND (id % 3 > 0 OR id BETWEEN 133000 AND 136000);
VACUUM t;
DELETE FROM t WHERE id % 1024 = 1 AND essay IS NULL;
INSERT INTO t (id, kind) VALUES (140001, 'kind 7'), (140002, NULL);

-- Which rows come first is open, so each is checked against the way it was made.
SELECT count(DISTINCT id) FROM (SELECT * FROM t WHERE id < 100 AND note LIKE '%a%' LIMIT 5) s
WHERE (kind, price, rare, note, essay) IS NOT DISTINCT FROM
      ('kind ' || id, round(id * 0.37, id % 3), NULL, md5(id::text), CASE WHEN id = 1 THEN repeat('1 words', 9000) END);
SELECT count(*), sum(hashtext(s::text)) FROM (SELECT * FROM t WHERE kind LIKE '% 7' OFFSET 0) s;
SELECT count(*), sum(hashtext(s::text)) FROM (SELECT * FROM t WHERE rare > 0 OR essay <> '' OFFSET 0) s;
SELECT count(*), sum(hashtext(s::text)) FROM (SELECT note, id FROM t WHERE price < 3000 OR id > 130000 OFFSET 0) s;

-- TIDs differ from heap's, so each range is compared with a filter that no scan can use.
CREATE TABLE tids USING heap AS SELECT ctid AS tid, id FROM t;
SET enable_seqscan = off;
SELECT low, high, ARRAY(SELECT id FROM t WHERE ctid >= low AND ctid < high)
                  = ARRAY(SELECT id FROM tids WHERE tid >= low AND tid < high ORDER BY tid)
FROM (VALUES ('(0,0)'::tid, '(0,3)'::tid), ('(3,200)', '(4,2)'), ('(5,300)', '(13,1)'), ('(511,250)', '(530,17)'),
             ('(540,9)', '(9000,1)'), ('(7,7)', '(7,7)'), ('(9,1)', '(2,1)')) ranges (low, high);
CREATE FUNCTION backwards(rows refcursor) RETURNS SETOF int LANGUAGE plpgsql AS $$
DECLARE
    id int;
BEGIN
    MOVE FORWARD ALL FROM rows;
    LOOP
        FETCH PRIOR FROM rows INTO id;
        EXIT WHEN NOT FOUND;
        RETURN NEXT id;
    END LOOP;
END $$;
BEGIN;
DECLARE part SCROLL CURSOR FOR SELECT id FROM t WHERE ctid > '(500,100)';
SELECT ARRAY(SELECT backwards('part')) = ARRAY(SELECT id FROM tids WHERE tid > '(500,100)' ORDER BY tid DESC);
COMMIT;
RESET enable_seqscan;
SELECT count(*), sum(id) FROM t TABLESAMPLE BERNOULLI (100);
SELECT count(*), sum(id) FROM t;
