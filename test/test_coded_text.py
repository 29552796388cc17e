"""Text that seldom repeats stays in the cache as codes of a symbol table."""

import pytest
from differential.dice import Dice
from engine_probes import without_engine
from plan_probes import lookups_if_answered

SETUP = """
SELECT setseed(0.5);
CREATE FUNCTION words(n int) RETURNS text LANGUAGE sql VOLATILE RETURN (
    SELECT string_agg((ARRAY['https://', 'example.com/', 'новости', 'купить ', '日本語', 'Auto', 'auto-', 'news ', '%_', 'a', '😀'])
        [1 + floor(random() * 11)], '') FROM generate_series(1, n));
CREATE TABLE t_heap AS
SELECT id, id % 7 AS k,
    CASE WHEN id % 61 = 0 THEN NULL WHEN id % 67 = 0 THEN '' WHEN id % 4001 = 0 THEN words(400) WHEN id % 71 = 0 THEN md5(id::text)
        WHEN id % 73 = 0 THEN chr(1000 + id % 9000) || words(4) ELSE words(3 + id % 9) || id % 50000 END AS a,
    words(2 + id % 2) || id AS b, jsonb_build_object('campaign', words(1 + id % 2), 'identifier', id) AS j
FROM generate_series(1, 70000) id;
CREATE TABLE t_strata USING strata AS TABLE t_heap;
CREATE INDEX ON t_heap (id);
ANALYZE;
"""
QUERIES = [
    "SELECT a, count(*) FROM {t} GROUP BY 1",
    "SELECT split_part(a, '/', 2), left(b, 3), count(*) FROM {t} GROUP BY 1, 2",
    "SELECT j ->> 'campaign', sum((j ->> 'identifier')::int) FROM {t} GROUP BY 1",
    "SELECT k, min(a), max(substr(b, 2)), count(DISTINCT right(a, 9)) FROM {t} GROUP BY 1",
    "SELECT id, substr(a, 3), row_number() OVER (ORDER BY substr(a, 3), id) FROM {t}",
    "SELECT id, lag(a) OVER w, string_agg(b, left(a, 2)) OVER (w ROWS 2 PRECEDING) FROM {t} WINDOW w AS (ORDER BY id)",
    "SELECT x.id, y.id, y.b FROM {t} x JOIN {t} y ON x.a = y.a AND x.a <> ''",
    "SELECT x.id, y.id FROM {t} x JOIN {t} y ON x.a = y.b",
    "SELECT x.id, (SELECT substr(y.a, 2) FROM {t} y WHERE y.id = x.id + 1) FROM {t} x WHERE k = 0 GROUP BY 1",
    "SELECT a FROM {t} UNION SELECT b FROM {t} UNION SELECT NULL",
    'SELECT coalesce(a, b), md5(b), upper(a COLLATE "C") FROM {t} WHERE k = 1 GROUP BY 1, 2, 3',
    "SELECT count(*) FILTER (WHERE a = ''), count(*) FILTER (WHERE a = md5('71')), "
    "count(*) FILTER (WHERE a IN (md5('142'), 'a')), count(*) FILTER (WHERE a < b) FROM {t}",
    "SELECT count(*) FROM {t} WHERE a = (SELECT a FROM t_heap WHERE id = 4001) OR a = (SELECT a FROM t_heap WHERE id = 9)",
]
LIKE_PARTS = ["%", "%", "_", "_", "a", "auto", "Auto", "ново", "ть ", "本", "😀", "\\%", "\\_", "1", "/"]
REGEX_PARTS = [
    "a",
    "auto",
    "ново",
    "[а-я]+",
    "本",
    "[^a]",
    ".",
    ".*",
    "(😀|/)",
    "[0-9]{3}$",
    "^",
    "\\d",
    "\\w",
    "\\m",
]


@pytest.fixture(scope="module")
def twins(module_db):
    module_db.execute(SETUP)
    return module_db


@pytest.fixture
def session(twins, engine):
    twins.execute(f"RESET ALL; SET strata.engine = {engine}; SET strata.fallback = off; SET jit = off")
    return twins


def assert_same(session, query):
    ours, heaps = (query.replace("{t}", table) for table in ("t_strata", "t_heap"))
    assert lookups_if_answered(session, ours) is not None
    digest = "SELECT sum(hashtextextended(r::text, 0)) FROM ({}) r"
    assert session.value(digest.format(ours)) == session.value(digest.format(heaps)), query


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_query(session, query):
    assert_same(session, query)


@pytest.mark.parametrize(
    ("operators", "parts"),
    [(("LIKE", "ILIKE"), LIKE_PARTS), (("~", "~*"), REGEX_PARTS)],
    ids=["like", "regex"],
)
def test_generated_patterns(session, engine, operators, parts):
    dice = Dice(1)
    for _ in range(12 if engine == "cpu" else 1):
        patterns = ("".join(dice.choice(parts) for _ in range(dice.randint(0, 5))) for _ in range(8))
        counts = (
            f"count(*) FILTER (WHERE a COLLATE \"C\" {dice.choice(operators)} '{pattern}')"
            for pattern in patterns
        )
        assert_same(session, f"SELECT {', '.join(counts)} FROM {{t}}")


def test_rows_written_by_the_engine(session):
    session.execute("CREATE TEMP TABLE made USING strata AS SELECT id, a, substr(b, 2) FROM t_strata")
    differing = "TABLE made EXCEPT ALL SELECT id, a, substr(b, 2) FROM t_heap"
    session.execute("SET strata.engine = off")
    assert session.value(f"SELECT (SELECT count(*) FROM made) + count(*) FROM ({differing}) d") == 70000
    session.execute("DROP TABLE made")


def test_cache_holds_codes(session):
    session.value("SELECT count(*) FROM t_strata WHERE substr(a, 2) LIKE '%news%'")
    cached = session.value(
        "SELECT host_bytes FROM strata.cache WHERE table_name = 't_strata'::regclass AND column_name = 'a'"
    )
    assert 0 < cached < session.value("SELECT sum(octet_length(a)) FROM t_heap") / 2


def test_a_dimensions_unique_text_is_worked_on_once_for_each_string(db, engine):
    db.execute("""CREATE TABLE names USING strata AS SELECT id, 'name ' || id % 9 || md5(id::text) AS name FROM generate_series(0, 69999) id;
                  CREATE TABLE facts USING strata AS SELECT n % 70000 AS id FROM generate_series(1, 1200000) n; ANALYZE""")
    db.execute(f"SET strata.engine = {engine}; SET strata.fallback = off")
    alone = "SELECT count(*), max(name) FROM names WHERE name LIKE 'name 3%'"
    before = db.rows(alone)
    joined = (
        "SELECT left(name, 6), sum(id + length(name)) FROM facts JOIN names USING (id) GROUP BY 1 ORDER BY 1"
    )
    assert db.rows(joined) == without_engine(db, joined)
    # One pass finds the strings that rows bring, and another groups.
    assert db.explain(joined, "ANALYZE, VERBOSE").count("rows in=1200000") == 2
    assert db.rows(alone) == before
