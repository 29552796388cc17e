"""The manual's recipe for shards, on three clusters."""

from contextlib import closing

import pytest
from manual import examples

from scripts.pgcluster import ROOT

REGIONS = {"east": ["asia", "europe"], "west": ["america"]}
ROWS = """SELECT region, n %% 50, nullif(hashtext(region || n) & 65535, 7) * 0.01
          FROM unnest(%s::text[]) region, generate_series(1, 150000) n"""
BY_REGION = """SELECT region, count(*), avg(amount), min(amount), count(DISTINCT product),
                      sum(amount) FILTER (WHERE product < 5)
               FROM sales WHERE amount > 10 GROUP BY region ORDER BY region"""
TOTAL = "SELECT count(*), sum(amount) FROM sales WHERE product = 3"


def start_shop(new_cluster, script):
    cluster = new_cluster()
    cluster.run("createdb", "shop")
    cluster.run("psql", "-Xq", "-vON_ERROR_STOP=1", "shop", stdin=script)
    return cluster


def engine_queries(shards):
    counts = []
    for shard in shards:
        with shard.connect("shop") as session:
            counts.append(session.value("SELECT cpu_queries + gpu_queries FROM strata.engine_status"))
    return counts


@pytest.fixture
def recipe():
    return [
        example.sql
        for example in examples(ROOT / "docs/operations.md")
        if example.note == "run by test_shards.py"
    ]


def test_each_shard_aggregates_in_its_own_engine(new_cluster, recipe):
    on_shards, on_coordinator, in_two_steps = recipe
    shards = []
    for name, regions in REGIONS.items():
        shards.append(start_shop(new_cluster, on_shards))
        on_coordinator = on_coordinator.replace(f"{name}.example", str(shards[-1].folder))
        with shards[-1].connect("shop") as session:
            session.execute(f"INSERT INTO sales {ROWS}", (regions,))
            session.execute("ANALYZE sales")

    with closing(start_shop(new_cluster, on_coordinator).connect("shop")) as session:
        session.execute("CREATE TABLE twin AS TABLE sales; ANALYZE sales")
        for query in (BY_REGION, in_two_steps):
            plan = session.explain(query, "VERBOSE")
            assert plan.count("Async Foreign Scan") == plan.count("Relations: Aggregate on") == 2, plan
            before = engine_queries(shards)
            assert session.rows(query) == session.rows(query.replace("FROM sales", "FROM twin"))
            assert all(now > then for now, then in zip(engine_queries(shards), before, strict=True))

        plan = session.explain(TOTAL, "VERBOSE")
        assert "Aggregate on" not in plan and plan.count("WHERE ((product = 3))") == 2, plan
        assert session.rows(TOTAL) == session.rows(TOTAL.replace("sales", "twin"))
