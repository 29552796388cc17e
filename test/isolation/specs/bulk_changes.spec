# Changes whose rows the engine finds, and storage marks many at a time, wait and recheck as heap's do. Row 1500
# lies in a segment, and row 2050 in the tail.

setup
{
    CREATE TABLE t (id int PRIMARY KEY, n int) USING strata;
    CREATE TABLE steps (id int, step int) USING strata;
    CREATE TABLE child (id int REFERENCES t);
    INSERT INTO t SELECT generate_series(1, 2000), 0;
    INSERT INTO t SELECT generate_series(2001, 2100), 0;
    INSERT INTO steps SELECT generate_series(1001, 2200), 10;
}
teardown { DROP TABLE t, steps, child; }

session a
setup               { BEGIN; }
step a_serializable { SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT n FROM t WHERE id = 1500; }
step a_update       { UPDATE t SET n = 1 WHERE id IN (1500, 2050); }
step a_early        { UPDATE t SET n = n + 1 WHERE id = 1200; }
step a_late         { UPDATE t SET n = n + 1 WHERE id = 1800; }
step a_first        { UPDATE t SET n = 1 WHERE id = 1; }
step a_delete       { DELETE FROM t WHERE id = 1500; }
step a_refer        { INSERT INTO child VALUES (1500); }
step a_reinsert     { INSERT INTO t VALUES (1500, 5); }
step a_commit       { COMMIT; }
step a_rollback     { ROLLBACK; }

session b
setup               { SET strata.engine = cpu; SET strata.fallback = off; SET enable_indexscan = off; SET enable_bitmapscan = off; }
step b_begin        { BEGIN; }
step b_repeatable   { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT sum(n) FROM t; }
step b_serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT n FROM t WHERE id = 1; }
step b_update       { UPDATE t SET n = n + 10 WHERE id > 1000; }
step b_delete       { DELETE FROM t WHERE id > 1000 AND n = 0; }
step b_join         { UPDATE t SET n = n + step FROM steps WHERE steps.id = t.id AND n < step; }
step b_merge        { MERGE INTO t USING steps ON steps.id = t.id
                      WHEN MATCHED THEN UPDATE SET n = n + step WHEN NOT MATCHED THEN INSERT VALUES (steps.id, -1); }
step b_read         { SELECT n, count(*) FROM t GROUP BY n ORDER BY n; }
step b_end          { COMMIT; }

session c
step c_delete { DELETE FROM t WHERE id = 1500; }
step c_vacuum { VACUUM t; }

# A held row is rechecked in its turn. Those before it are taken by then, and those after it are not.
permutation a_update b_update a_late c_vacuum a_commit b_read
permutation a_update b_update a_rollback b_read
permutation a_update b_delete a_commit b_read
permutation a_update b_join a_commit b_read
permutation a_update b_merge a_commit b_read
permutation a_delete b_merge a_commit b_read
permutation b_begin b_update a_early b_end a_commit b_read
permutation b_begin b_delete a_reinsert b_end a_commit b_read

# A foreign key's lock passes an update and holds its new row, and stops a delete.
permutation a_refer b_update c_delete a_commit b_read
permutation b_begin b_update a_refer b_end c_delete a_commit b_read
permutation a_refer b_delete a_commit b_read

permutation b_repeatable a_update a_commit b_delete b_end
permutation a_serializable b_serializable b_delete a_first b_end a_commit
