# strata.reorganize beside readers and writers. An index's function stops it once a step has marked its rows.

setup
{
    CREATE FUNCTION pass(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
        IF id = 7 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
        RETURN id;
    END$$;
    CREATE TABLE t (id int PRIMARY KEY, k int, n int) USING strata WITH (autovacuum_enabled = off);
    CREATE TABLE child (id int REFERENCES t);
    INSERT INTO t SELECT id, id % 10, 0 FROM generate_series(1, 2000) id;
    CREATE INDEX ON t (pass(id));
    CREATE VIEW mover AS SELECT pid FROM pg_stat_activity
        WHERE query LIKE 'CALL strata.reorganize%' AND state = 'active' AND datname = current_database();
    SELECT strata.set_order('t', ARRAY['k']);
}
teardown { DROP TABLE t, child; DROP FUNCTION pass; DROP VIEW mover; }

session gate
setup       { DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step open   { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step cancel
{
    DO $$ BEGIN
        PERFORM pg_cancel_backend(pid) FROM mover;
        WHILE EXISTS (TABLE mover) LOOP PERFORM pg_sleep(0.001), pg_stat_clear_snapshot(); END LOOP;
    END $$;
}
teardown    { DO $$ BEGIN PERFORM pg_advisory_unlock_all(); END $$; }

session mover
setup           { SET client_min_messages = warning; }
step reorganize { CALL strata.reorganize('t'); }
step mover_idle { }

session a
setup             { SET strata.engine = cpu; SET strata.fallback = off; }
step a_begin      { BEGIN; }
step a_repeatable { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step a_update     { UPDATE t SET n = n + 1 WHERE id % 100 = 1; }
step a_insert     { INSERT INTO t VALUES (5000, 9, 0); }
step a_duplicate  { INSERT INTO t VALUES (1500, 9, 0); }
step a_refer      { INSERT INTO child VALUES (1500); }
step a_read       { SELECT count(*), sum(id), sum(n), (SELECT count(*) FROM t WHERE id = 1500) AS by_key FROM t; }
step a_end        { COMMIT; }

session b
step b_delete { DELETE FROM t WHERE id = 1500; }
step b_order  { SELECT count(*) FILTER (WHERE k < before) AS falls FROM (SELECT k, lag(k) OVER (ORDER BY ctid) AS before FROM t) s; }

permutation reorganize a_read a_insert a_update open mover_idle a_read
permutation reorganize a_duplicate open mover_idle b_order
permutation reorganize a_begin a_refer b_delete open a_end mover_idle a_read
permutation reorganize a_update cancel mover_idle a_read open reorganize a_read b_order
permutation open a_begin a_update reorganize a_end a_read
permutation open a_repeatable reorganize a_read a_update a_end a_read
