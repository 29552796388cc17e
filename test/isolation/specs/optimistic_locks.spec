# A statement that waited for another writer checks xmin again: that of the new version, and that of a frozen
# row that it joined.

setup {
    CREATE TABLE t (id int PRIMARY KEY, value int, writer xid DEFAULT pg_current_xact_id()::xid) USING strata;
    INSERT INTO t VALUES (1, 0);
}
setup    { INSERT INTO t VALUES (2, 0); }
setup    { VACUUM FREEZE t; }
teardown { DROP TABLE t; }

session a
step a_update   { BEGIN; UPDATE t SET value = 1 WHERE id = 1; }
step a_commit   { COMMIT; }
step a_rollback { ROLLBACK; }

session b
step b_guarded { UPDATE t SET value = 2 WHERE id = 1 AND xmin = writer RETURNING value; }
step b_joined {
    UPDATE t SET value = t.value + 10 FROM t other WHERE t.id = 1 AND other.id = 2 AND other.xmin = other.writer
    RETURNING t.value, other.xmin = other.writer AS kept;
}

permutation a_update b_guarded a_commit
permutation a_update b_guarded a_rollback
permutation a_update b_joined a_commit
