"""What the planner hands to the engine: answers, permissions and row security by shape."""

import re
from collections import Counter

import planner_random
import psycopg
import pytest
from engine_probes import HAS_REAL_GPU, status
from plan_probes import engine_ran, nodes_that_ran, pipelines
from planner_shapes import FUNCTIONS, MIXED, SHAPES, TABLES

from scripts.pgcluster import ROOT

BASE_TABLES = ("fact", "uniq", "dup", "nothing", "dim", "parted")
VIEWS = ("totals", "guarded")
ROLE = "planner_reader"
NOT_FOR_POSTGRESQL = ("Aggregate", "Hash Join", "Merge Join", "Nested Loop", "Unique", "WindowAgg", "SetOp")
# Compiling for the stand-in GPU is slow, so it gets one shape for each way of putting stages together.
STANDIN_SHAPES = (
    "top_n",
    "mixed_partitions",
    "full",
    "right_anti",
    "percentiles",
    "not_in_pairs",
    "correlated_sideways",
    "sliding_extremes",
    "window_lists",
    "lateral_series",
)


@pytest.fixture(scope="module")
def twins(module_db):
    """The same tables in schemas on_heap and on_strata. Row security hides a third of them from ROLE."""
    module_db.execute(f"DROP ROLE IF EXISTS {ROLE}; CREATE ROLE {ROLE}")
    module_db.execute(FUNCTIONS)
    for am in ("heap", "strata"):
        module_db.execute(f"CREATE SCHEMA on_{am}; SET search_path = on_{am}")
        module_db.execute(TABLES.format(am=am) + planner_random.TABLES.format(am=am))
        module_db.execute(f"GRANT USAGE ON SCHEMA on_{am} TO {ROLE}")
        module_db.execute(f"GRANT SELECT ON ALL TABLES IN SCHEMA on_{am} TO {ROLE}")
        for table in BASE_TABLES:
            module_db.execute(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
            module_db.execute(f"CREATE POLICY some_rows ON {table} USING (coalesce(k, 0) / 2 % 3 <> 1)")
        for view in VIEWS:
            module_db.execute(f"ALTER VIEW {view} SET (security_invoker)")
    return module_db


@pytest.fixture
def session(twins):
    twins.execute("SET search_path = on_strata, public; SET strata.engine = cpu; SET strata.fallback = off")
    yield twins
    twins.execute("RESET ROLE; RESET ALL; DEALLOCATE ALL")


def printed(session, query):
    rows = [repr(row) for row in session.rows(query)]
    return rows if re.search(r"LIMIT \d+( OFFSET \d+)?$", query) else Counter(rows)


def on_heap(session, query):
    session.execute("SET search_path = on_heap, public")
    try:
        return printed(session, query)
    finally:
        session.execute("SET search_path = on_strata, public")


@pytest.mark.parametrize("shape", SHAPES)
def test_shape_runs_wholly_in_the_engine(session, shape):
    query = SHAPES[shape]
    assert printed(session, query) == on_heap(session, query)
    nodes = nodes_that_ran(session, query)
    assert any(node.get("Engine") == "CPU" for node in nodes)
    for node in nodes:
        assert node.get("Custom Plan Provider") != "StrataScan"
        assert node["Node Type"] not in NOT_FOR_POSTGRESQL
        assert node.get("Parent Relationship") != "SubPlan"


@pytest.mark.parametrize("shape", SHAPES if HAS_REAL_GPU else STANDIN_SHAPES)
def test_shape_on_the_gpu(session, gpu, shape):
    session.set("strata.engine", "gpu")
    assert printed(session, SHAPES[shape]) == on_heap(session, SHAPES[shape])
    assert engine_ran(session, SHAPES[shape])


@pytest.mark.parametrize("shape", MIXED)
def test_unsupported_step_costs_only_itself(session, shape):
    assert printed(session, MIXED[shape]) == on_heap(session, MIXED[shape])
    assert engine_ran(session, MIXED[shape])


@pytest.mark.parametrize("seed", range(0, 400, 100))
def test_random_nests(session, seed):
    session.execute("SET strata.fallback = on")
    in_engine = 0
    for query in (planner_random.Generator(number).query() for number in range(seed, seed + 100)):
        assert Counter(printed(session, query)) == Counter(on_heap(session, query)), query
        in_engine += engine_ran(session, query)
    assert in_engine > 70


def test_fallback_plans_answer_alike(session):
    """Numerics of over 200 digits make the engine decline at run time, whatever the shape around them."""
    session.execute("SET strata.fallback = on; SET plan_cache_mode = force_generic_plan")
    with session.transaction(force_rollback=True):
        session.execute("CREATE VIEW declined AS SELECT * FROM fact WHERE id < (SELECT 1e260)")
        for query in (SHAPES | MIXED).values():
            if "fact." not in query:
                before = status(session, "fallbacks")
                declining = query.replace("FROM fact", "FROM declined", 1)
                assert printed(session, declining) == on_heap(session, query), query
                assert declining == query or status(session, "fallbacks") > before, query


@pytest.mark.parametrize("shape", SHAPES | MIXED)
def test_row_security(session, shape):
    query = (SHAPES | MIXED)[shape]
    session.execute(f"SET ROLE {ROLE}")
    assert printed(session, query) == on_heap(session, query)
    assert engine_ran(session, query)


@pytest.mark.parametrize("shape", SHAPES | MIXED)
def test_permission_denied(session, shape):
    query = (SHAPES | MIXED)[shape]
    read = {name for name in BASE_TABLES + VIEWS if re.search(rf"\b{name}\b", query)}
    for name in read | ({"fact"} if read & set(VIEWS) else set()):
        with pytest.raises(psycopg.errors.InsufficientPrivilege), session.transaction():
            session.execute(f"REVOKE SELECT ON {name} FROM {ROLE}; SET LOCAL ROLE {ROLE}")
            session.rows(query)


def test_absorbed_tables_invalidate_a_prepared_plan(session):
    session.execute(f"PREPARE p AS {SHAPES['correlated_count']}")
    before = printed(session, "EXECUTE p")
    with session.transaction(force_rollback=True):
        session.execute("ALTER TABLE dup RENAME TO old_dup; CREATE TABLE dup (k int) USING strata")
        assert len(session.rows("EXECUTE p")) == 300
    assert printed(session, "EXECUTE p") == before


def test_generic_plan_takes_new_parameters(session):
    session.set("plan_cache_mode", "force_generic_plan")
    query = "SELECT k, sum(v) FROM parted WHERE day < {} GROUP BY k ORDER BY 2 DESC, 1 LIMIT {}"
    session.execute("PREPARE p (int, int8) AS " + query.format("$1", "$2"))
    for day, limit in ((3, 2), (33, 5), (0, 1), (12, 0), (12, "NULL")):
        expected = on_heap(session, query.format(day, limit))
        assert Counter(printed(session, f"EXECUTE p ({day}, {limit})")) == Counter(expected)
    assert engine_ran(session, "EXECUTE p (3, 2)")


def test_cached_lookup_follows_the_settings(session):
    query = "SELECT DISTINCT quote_ident(left(tag, 3)) FROM dup"
    for setting, expected in (("off", "tag"), ("on", '"tag"')):
        session.set("quote_all_identifiers", setting)
        assert session.column(query) == [expected]
    assert engine_ran(session, query)


def test_subquery_of_two_rows_raises(session):
    session.set("strata.fallback", "on")
    query = "SELECT sum((SELECT w FROM dup d WHERE d.k = f.k)) FROM fact f WHERE "
    with pytest.raises(psycopg.errors.CardinalityViolation):
        session.rows(query + "k = 5")
    session.set("strata.fallback", "off")
    assert session.rows(query + "k = 400") == [(None,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT w, (SELECT max(v) FROM fact WHERE k > d.k + {} AND v > 100 / d.w) FROM dim d",
        "SELECT sum(v / (SELECT 2)), sum(1 / (SELECT 0)) FILTER (WHERE k > {}) FROM fact",
    ],
)
def test_expression_over_parameters_raises_only_for_a_row(session, query):
    assert printed(session, query.format(1000)) == on_heap(session, query.format(1000))
    assert engine_ran(session, query.format(1000))
    session.set("strata.fallback", "on")
    with pytest.raises(psycopg.errors.DivisionByZero):
        session.rows(query.format(0))


def test_subquery_that_a_constant_skips_does_not_run(session):
    query = "SELECT count(*) FROM fact WHERE v > coalesce((SELECT 5), (SELECT k FROM uniq))"
    assert printed(session, query) == on_heap(session, query)
    assert engine_ran(session, query)


def test_float_sums_of_a_cte_are_computed_once(session):
    query = (
        "WITH c AS (SELECT k, sum(v / 7::float8) AS s FROM fact GROUP BY k) "
        "SELECT count(*) > 0 FROM c JOIN dup USING (k) WHERE s = (SELECT max(s) FROM c WHERE k < 150)"
    )
    assert session.value(query)
    assert sum("scan fact" in line for line in pipelines(session, query)) == 1


def test_grouping_before_a_join_keeps_scales_apart(session):
    """Equal numerics of different scales have different quotients."""
    with session.transaction(force_rollback=True):
        session.execute("""
            CREATE TABLE scaled USING strata AS
                SELECT n % 3 AS k, round(9e12, n % 2 * 5) AS x FROM generate_series(1, 20000) n;
            ANALYZE scaled""")
        query = "SELECT x / 7, count(*) FROM scaled JOIN dup USING (k) GROUP BY 1"
        assert sorted(str(x) for x in session.column(query)) == ["1285714285714.2857", "1285714285714.28571"]
        assert engine_ran(session, query)


def test_a_volatile_cte_is_read_no_further_than_needed(session):
    session.execute("CREATE TEMP SEQUENCE rows_read")
    query = """WITH c AS MATERIALIZED (SELECT id FROM fact WHERE id + 0 = id AND nextval('rows_read') > 0)
        SELECT count(*) FROM uniq WHERE EXISTS (SELECT FROM c WHERE c.id > -uniq.k - 1000)"""
    rows = printed(session, query)
    assert session.value("SELECT currval('rows_read')") < 100
    assert rows == on_heap(session, query)


def test_volatile_input_runs_once(session):
    session.execute("SET strata.fallback = on; CREATE TEMP SEQUENCE calls")
    session.rows(
        "SELECT count(*) FROM fact JOIN (SELECT nextval('calls') AS n FROM dim) s ON n = k WHERE id < (SELECT 1e260)"
    )
    assert session.value("SELECT currval('calls')") == 101


@pytest.mark.parametrize("setting", ["geqo_threshold = 2", "join_collapse_limit = 1"])
def test_other_join_searches(session, setting):
    session.execute(f"SET {setting}")
    for query in (SHAPES["three_tables"], SHAPES["heap_feed"], MIXED["local_join"]):
        assert printed(session, query) == on_heap(session, query)
    assert engine_ran(session, SHAPES["three_tables"])


def test_every_shape_in_the_greedy_order(session):
    session.execute("SET geqo_threshold = 2")
    for name, query in (SHAPES | MIXED).items():
        assert printed(session, query) == on_heap(session, query), name
        assert engine_ran(session, query), name


def test_the_engine_finds_rows_to_change_but_none_to_lock_or_for_a_cursor(session):
    for query in (
        "UPDATE fact SET v = w FROM uniq WHERE uniq.k = fact.k AND v = 1",
        "DELETE FROM fact WHERE v = 1",
    ):
        assert "StrataQuery" in session.explain(query)
    for query in (
        "SELECT id FROM fact JOIN uniq USING (k) WHERE v = 1 FOR UPDATE OF fact",
        "DECLARE c CURSOR FOR SELECT id FROM fact WHERE v = 1",
    ):
        assert "StrataQuery" not in session.explain(query)


def test_heap_queries_are_planned_as_without_the_engine(session):
    session.execute("SET search_path = on_heap, public")
    for query in (SHAPES | MIXED).values():
        session.set("strata.engine", "cpu")
        plan = session.explain(query, "COSTS")
        session.set("strata.engine", "off")
        assert plan == session.explain(query, "COSTS")


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("top_n", ["scan fact -> top rows #1 (v, id)"]),
        ("partitions", ["scan parted (partitions: 4) -> filter (day) -> groups #1 (day)"]),
        ("inner", ["scan dup -> rows #1", "scan fact -> join #1 (k) -> groups #2"]),
        (
            "right_anti",
            [
                "scan uniq -> rows #1",
                "scan fact -> marking join #1 (k)",
                "scan #1 -> filter (not marked) -> rows #2",
            ],
        ),
        (
            "target_subquery_sideways",
            [
                "scan uniq -> filter (k) -> rows #1",
                "scan fact -> semi join #1 (k) -> groups #2 (k)",
                "scan #1 -> left join #2 (k) -> rows #3",
            ],
        ),
        ("local_key", ["scan fact -> groups #1 (g)", "scan #1 -> filter (max) -> rows #2"]),
    ],
)
def test_pipelines(session, shape, expected):
    assert [
        line.removeprefix("Pipeline: ") for line in pipelines(session, (SHAPES | MIXED)[shape])
    ] == expected


def test_many_feeds_in_one_query(session):
    """Each feed is planned under a copy of the query, which holds those of the feeds before it."""
    feeds = " UNION ALL ".join(f"SELECT k FROM dim WHERE w > {n % 3}" for n in range(40))
    query = f"SELECT count(*) FROM fact JOIN ({feeds} UNION ALL SELECT k FROM uniq) u USING (k)"
    assert printed(session, query) == on_heap(session, query)
    assert sum("feed" in line for line in pipelines(session, query)) == 40


@pytest.mark.parametrize("suite", ["tpch", "dashboard"])
def test_benchmark_queries_are_planned_wholly_for_the_engine(db, suite):
    folder = ROOT / "bench" / suite
    db.execute("SET default_table_access_method = strata; SET strata.engine = cpu")
    db.execute((folder / "schema.sql").read_text())
    for path in sorted(folder.glob("queries/*.sql")):
        query = path.read_text().replace(":fraction", "0.0001")
        nodes = nodes_that_ran(db, query)
        assert any(node.get("Engine") for node in nodes), path.name
        assert {node["Node Type"] for node in nodes} <= {"Custom Scan", "Limit", "Sort"}, path.name
        assert "StrataScan" not in str(nodes), path.name


def nested_sums(depth):
    return "(SELECT n + n AS n FROM " * depth + "(SELECT 0 * k AS n FROM uniq) s" + " OFFSET 0) s" * depth


def nested_correlations(depth):
    inner = "".join(
        f"u{i}.w <= (SELECT max(w) FROM uniq u{i + 1} WHERE u{i + 1}.k = u{i}.k AND " for i in range(depth)
    )
    return f"uniq u0 WHERE {inner} true{')' * depth}"


def nested_ctes(depth):
    steps = "".join(f", c{i + 1} AS (SELECT k FROM c{i} a FULL JOIN c{i} b USING (k))" for i in range(depth))
    return f"(WITH c0 AS (SELECT k FROM uniq){steps} SELECT k AS n FROM c{depth}) s"


@pytest.mark.parametrize(
    ("nest", "count"),
    [(nested_sums, "count(n)"), (nested_correlations, "count(*)"), (nested_ctes, "count(n)")],
)
def test_planning_does_not_double_with_each_level(session, nest, count):
    assert "Pipeline" in session.explain(f"SELECT {count} FROM {nest(40)}")


def test_a_range_that_an_index_finds_is_left_to_it(session):
    query = "SELECT count(*) FROM fact e WHERE v < (SELECT v FROM fact WHERE id > e.id ORDER BY id LIMIT 1)"
    with session.transaction(force_rollback=True):
        assert "SubPlan" not in session.explain(query)
        session.execute("CREATE INDEX ON fact (id); SET LOCAL strata.engine = auto")
        plan = session.explain(query)
    assert "SubPlan" in plan and "Index Cond: (id > e.id)" in plan
