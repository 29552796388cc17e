-- Each row records who inserted it, and xmin must keep saying the same whatever maintenance does.
CREATE TABLE t (id int PRIMARY KEY, value int, writer xid DEFAULT pg_current_xact_id()::xid) USING :am
  WITH (autovacuum_enabled = off);
CREATE TABLE seen (id int PRIMARY KEY, inserter xid, command cid) USING heap;
CREATE PROCEDURE remember() LANGUAGE sql AS 'DELETE FROM seen; INSERT INTO seen SELECT id, xmin, cmin FROM t';
CREATE VIEW changed AS
  SELECT count(*) AS total, count(*) FILTER (WHERE NOT t.xmin = inserter) AS xmins,
         count(*) FILTER (WHERE NOT t.cmin = command OR NOT t.cmax = command) AS commands
  FROM t JOIN seen USING (id);
SET synchronous_commit = off;

-- Loads, one-row transactions, subtransactions and several commands in one transaction.
INSERT INTO t SELECT n, 0 FROM generate_series(1, 5000) n;
DO $$ BEGIN FOR n IN 5001..5700 LOOP INSERT INTO t VALUES (n, 0); COMMIT; END LOOP; END $$;
BEGIN;
INSERT INTO t VALUES (5701, 0);
INSERT INTO t SELECT n, 0 FROM generate_series(5702, 9000) n;
SAVEPOINT s;
INSERT INTO t SELECT n, 0 FROM generate_series(9001, 11000) n;
INSERT INTO t VALUES (11001, 0);
COMMIT;
SELECT count(*) FILTER (WHERE xmin = writer), count(DISTINCT xmin::text), array_agg(DISTINCT cmin::text) FROM t;
CALL remember();
VACUUM t;
TABLE changed;
VACUUM FREEZE t;
TABLE changed;
SELECT age(relfrozenxid) < 10 FROM pg_class WHERE relname = 't';

-- Every kind of scan.
SET enable_seqscan = off;
SELECT id, xmin = writer, cmin FROM t WHERE id IN (1, 5001, 5700, 5701, 9000, 9001) ORDER BY id;
SET enable_indexscan = off;
SELECT count(*) FROM t WHERE id BETWEEN 4900 AND 5800 AND xmin = writer;
RESET enable_indexscan;
RESET enable_seqscan;
SELECT xmin = writer FROM t WHERE ctid = (SELECT ctid FROM t WHERE id = 5300);
SELECT count(*) FROM t WHERE ctid > '(0,0)' AND xmin = writer;
SELECT count(*) FROM t TABLESAMPLE BERNOULLI (100) WHERE xmin = writer;
SELECT xmin = writer, xmax, cmin, cmax FROM t WHERE id = 6000 FOR UPDATE;
SELECT xmin = writer, xmax = 0, cmin, cmax FROM t WHERE id = 6000;

-- Writers see the old row's xmin.
CREATE FUNCTION check_old() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE WARNING USING ERRCODE = format('U%s000', (OLD.xmin = OLD.writer)::int);
  RETURN coalesce(NEW, OLD);
END $$;
CREATE TRIGGER early BEFORE UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION check_old();
CREATE TRIGGER late AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION check_old();
UPDATE t SET value = 1, writer = DEFAULT WHERE id IN (2, 5002) AND xmin = writer RETURNING xmin = writer, xmax = 0;
DELETE FROM t WHERE id IN (3, 5003) RETURNING xmin = writer, xmax = 0, cmin, cmax;
INSERT INTO t VALUES (4), (5004) ON CONFLICT (id) DO UPDATE SET value = 2, writer = DEFAULT WHERE t.xmin = t.writer
  RETURNING xmin = writer, xmax = 0;
MERGE INTO t USING (VALUES (5), (5005)) v (id) ON t.id = v.id WHEN MATCHED THEN UPDATE SET writer = DEFAULT;
DROP TRIGGER early ON t;
DROP TRIGGER late ON t;

-- Masks, encoding a mostly dead segment again, joining, and moving data to shrink the file.
CALL remember();
DELETE FROM t WHERE id % 50 = 7;
VACUUM t;
TABLE changed;
DELETE FROM t WHERE id % 3 <> 0;
VACUUM t;
TABLE changed;

-- Rewrites keep xmin, for rows that are frozen and rows that are not.
INSERT INTO t SELECT n, n FROM generate_series(20001, 22000) n;
CALL remember();
VACUUM FULL t;
TABLE changed;
CREATE INDEX backwards ON t ((-id));
CLUSTER t USING backwards;
TABLE changed;
CREATE INDEX spatial ON t USING gist (point(id % 100, id));
CLUSTER t USING spatial;
TABLE changed;
BEGIN;
INSERT INTO t SELECT n, n FROM generate_series(30001, 40000) n;
CALL remember();
CLUSTER t USING t_pkey;
TABLE changed;
COMMIT;
VACUUM t;
TABLE changed;

-- ALTER TABLE inserts every row anew.
BEGIN;
ALTER TABLE t ALTER value TYPE bigint;
SELECT pg_current_xact_id()::xid AS altered \gset
COMMIT;
VACUUM t;
SELECT count(*), bool_and(xmin = :'altered') FROM t;

-- Rows that come frozen show their inserter too.
CREATE TABLE copied (id int, writer xid DEFAULT pg_current_xact_id()::xid) USING :am;
BEGIN;
TRUNCATE copied;
COPY copied (id) FROM PROGRAM 'seq 3000' (FREEZE);
COPY copied (id) FROM PROGRAM 'seq 3' (FREEZE);
COMMIT;
SELECT count(*), count(DISTINCT cmin::text) FROM copied WHERE xmin = writer;
VACUUM copied;
SELECT count(*), count(DISTINCT cmin::text) FROM copied WHERE xmin = writer;
CREATE MATERIALIZED VIEW refreshed USING :am AS SELECT id, pg_current_xact_id()::xid AS writer FROM copied;
REFRESH MATERIALIZED VIEW refreshed;
SELECT count(*) FROM refreshed WHERE xmin = writer;
SELECT count(*), sum(id) FROM t;
