"""A function that is not leakproof must not run on a value that only deleted or hidden rows hold."""

import re
from pathlib import Path

import pytest
from plan_probes import engine_ran

MARK_BYTES = 100_000_000
TABLES = """
    CREATE TABLE notes (owner text, body text, pin int, id int) USING strata;
    INSERT INTO notes SELECT 'tenant', 'mine ' || n % 10, n % 10, n % 100 FROM generate_series(1, 5000) n
        UNION ALL SELECT 'boss', 'secret', 48, 1;
    CREATE TABLE numbers USING strata AS SELECT n % 50 AS id, n FROM generate_series(1, 200) n;
    ANALYZE notes, numbers;
    DROP ROLE IF EXISTS tenant; CREATE ROLE tenant; GRANT SELECT ON numbers TO tenant
"""
WAYS_TO_HIDE = {
    "policy": """ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON notes USING (owner = current_user);
        ALTER TABLE notes RENAME TO seen""",
    "policy with a subquery": """CREATE TABLE staff AS SELECT text 'tenant' AS name; GRANT SELECT ON staff TO tenant;
        ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON notes USING (owner IN (TABLE staff));
        ALTER TABLE notes RENAME TO seen""",
    "barrier": "CREATE VIEW seen WITH (security_barrier) AS SELECT * FROM notes WHERE owner = current_user",
    "delete": "DELETE FROM notes WHERE owner = 'boss'; ALTER TABLE notes RENAME TO seen",
}


def marking(condition):
    """An expression that leaves a mark on the backend's peak memory if it meets a value that passes."""
    return f"octet_length(repeat('{'x' * 100}', CASE WHEN {condition} THEN {MARK_BYTES // 100} ELSE 1 END)) / 100"


ON_TEXT = marking("body LIKE 'sec%'")
QUERIES = [
    f"SELECT count(*) FROM seen WHERE {ON_TEXT} > 0",
    f"SELECT sum({marking('pin = 48')}) FROM seen",
    f"SELECT {ON_TEXT}, count(*) FROM seen GROUP BY 1",
    f"SELECT count(*) FROM seen JOIN numbers ON {ON_TEXT} = n",
    f"SELECT count(*) FROM seen s JOIN numbers m ON s.id = m.id AND {ON_TEXT} < n",
    f"SELECT count(*) FROM seen s JOIN numbers m ON s.id = m.n AND {ON_TEXT} < m.id",
    f"SELECT count(*) FROM numbers m WHERE NOT EXISTS (SELECT FROM seen s WHERE s.id = m.id AND {ON_TEXT} < n)",
]


def peak_bytes(session):
    status = Path(f"/proc/{session.info.backend_pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024


def as_tenant(db, engine, hiding):
    db.execute(f"{WAYS_TO_HIDE[hiding]}; GRANT SELECT ON seen TO tenant; SET ROLE tenant")
    db.set("strata.engine", engine)
    db.set("strata.fallback", "off")


@pytest.mark.parametrize("hiding", WAYS_TO_HIDE)
def test_lookups_see_only_visible_rows(db, engine, hiding):
    db.execute(TABLES)
    as_tenant(db, engine, hiding)
    answers = [db.rows(query) for query in QUERIES]
    assert all("StrataScan" not in db.explain(query) and engine_ran(db, query) for query in QUERIES)
    assert peak_bytes(db) < MARK_BYTES
    db.set("strata.engine", "off")
    assert [db.rows(query) for query in QUERIES] == answers


def test_a_visible_row_leaves_the_mark(db):
    db.execute(
        f"{TABLES}; ALTER TABLE notes RENAME TO seen; SET strata.engine = cpu; SET strata.fallback = off"
    )
    assert db.value(QUERIES[0]) == 5001
    assert peak_bytes(db) > MARK_BYTES


@pytest.mark.parametrize("hiding", ["policy", "delete"])
def test_searches_see_only_visible_rows(db, engine, hiding):
    """Each would take hours on the hidden value."""
    db.execute(TABLES.replace("'secret'", "repeat('a', 8000000)"))
    db.execute("INSERT INTO notes VALUES ('tenant', NULL)")
    as_tenant(db, engine, hiding)
    db.set("statement_timeout", "60s")
    sought = "a" * 1_000_000 + "b"
    assert db.value(f"SELECT count(*) FROM seen WHERE body LIKE '%{sought}%'") == 0
    assert db.value(f"SELECT count(*) FROM seen WHERE strpos(body, (SELECT '{sought}')) > 0") == 0


def test_answers_for_some_values_do_not_serve_others(db, engine):
    db.execute(TABLES)
    db.set("strata.engine", engine)
    db.set("strata.fallback", "off")
    for pins, count in [
        ("1", 500),
        ("1, 2", 1000),
        ("2", 500),
        ("48", 0),
        ("0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 48", 5000),
        ("3", 500),
    ]:
        query = f"SELECT count(*) FROM notes WHERE pin IN ({pins}) AND upper(body) || '!' ~ '^M'"
        assert db.value(query) == count
        assert engine_ran(db, query)
