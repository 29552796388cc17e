"""A row that strata.reorganize has moved shows its inserter, though its mover decides who sees it."""

import pytest

REWRITES = {
    "by_row": "VACUUM FULL by_row",
    "by_order": "VACUUM FULL by_order",
    "by_btree": "CLUSTER by_btree USING by_btree_id_idx",
    "by_gist": "CLUSTER by_gist USING by_gist_span_idx",
    "by_vacuum": "VACUUM by_vacuum",
}
ROWS = "SELECT n, n * 7919 % 1000, int4range(n, n + 1) FROM generate_series({}, {}) n"
SHOWN = "SELECT xmin, cmin, id FROM {} ORDER BY id"


@pytest.mark.parametrize("table", REWRITES)
def test_a_rewrite_keeps_the_inserter_of_a_row_that_is_not_frozen_yet(db, connect, table):
    db.execute(f"CREATE TABLE {table} (id int, place int, span int4range) USING strata")
    db.execute(f"CREATE INDEX ON {table} (id); CREATE INDEX ON {table} USING gist (span)")
    db.execute(f"INSERT INTO {table} {ROWS.format(1, 2000)}")
    if table in ("by_order", "by_gist"):
        db.execute(f"INSERT INTO {table} {ROWS.format(2001, 4000)}")
    db.execute(f"VACUUM {table}")
    db.execute(f"SELECT strata.set_order('{table}', '{{place}}')")
    before = db.rows(SHOWN.format(table))

    older = connect()
    older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    places = db.rows(f"SELECT ctid FROM {table} ORDER BY id")
    db.execute(f"CALL strata.reorganize('{table}')")
    assert db.rows(f"SELECT ctid FROM {table} ORDER BY id") != places
    if table == "by_row":
        db.execute(f"SELECT strata.set_order('{table}', NULL)")

    db.execute(REWRITES[table])
    assert db.rows(SHOWN.format(table)) == before
    # As after any update, the old version shows cmax in cmin's place.
    assert older.rows(f"SELECT xmin, id FROM {table} ORDER BY id") == [(xmin, id) for xmin, _, id in before]
    older.execute("COMMIT")
    for statement in (REWRITES[table], f"VACUUM FREEZE {table}"):
        db.execute(statement)
        assert db.rows(SHOWN.format(table)) == before
