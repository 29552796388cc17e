"""A short run of the differential fuzzer, and checks that its oracle tells right from wrong."""

from dataclasses import replace

import pytest
from differential import other_plans
from differential.forms import Cursor, Plain
from differential.fuzzer import EXCUSED, Fuzzer
from differential.schema import Table
from differential.selects import Select
from differential.syntax import Node, listing, phrase
from differential.tally import Tally
from differential.trials import Trial

SPREAD_OVER_WORKERS = True


def run_trials(cluster, dbname, engine, seed, count):
    with Fuzzer(cluster, dbname, seed) as fuzzer:
        for number in range(count):
            assert fuzzer.run(number, engine), fuzzer.tally.findings[-1]
    tally = fuzzer.tally
    assert not tally.findings, "\n".join(f"{finding}\n{finding.script}" for finding in tally.findings)
    assert tally.total("Engine") >= (tally.queries // 3 if count > 10 else 1), str(tally)


@pytest.mark.parametrize("seed", range(1, 6))
def test_fuzz(cluster, dbname, engine, seed):
    run_trials(cluster, dbname, engine, seed, 150 if engine == "cpu" else 6)


def test_fuzz_through_the_generic_kernel(cluster, dbname, db, gpu):
    db.execute(f"ALTER DATABASE {dbname} SET strata.compile = off")
    run_trials(cluster, dbname, "gpu", seed=6, count=60)


def test_fuzz_in_a_tiny_budget(new_cluster):
    cluster = new_cluster({"strata.host_memory": "2MB", "autovacuum": "off"})
    run_trials(cluster, "postgres", "cpu", seed=7, count=100)


def test_a_finding_is_small_and_its_script_reproduces_it(cluster, dbname):
    with Fuzzer(cluster, dbname, seed=1) as fuzzer:
        fuzzer.strata.execute(f"UPDATE {fuzzer.tables[0].stored} SET id = -id")
        for number in range(100):
            if all(len(finding.query) >= 90 for finding in fuzzer.tally.findings):
                fuzzer.run(number, "cpu")
    finding = min(fuzzer.tally.findings, key=lambda finding: len(finding.query))
    assert len(finding.query) < 90

    def printed(method, script):
        cluster.create_database("script")
        return cluster.run(
            "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-v", f"am={method}", "script", stdin=script
        )

    on_heap = sorted(printed("heap", finding.script).split())
    assert sorted(printed("strata", finding.script).split()) == on_heap
    damage = f"UPDATE {fuzzer.tables[0].stored} SET id = -id;\nSET TimeZone = 'UTC'; "
    assert (
        sorted(printed("strata", finding.script.replace("SET TimeZone = 'UTC'; ", damage, 1)).split())
        != on_heap
    )


class Judge:
    """Table a has a column x, from 0 to 2 by id. A second query on heap plays strata's part."""

    def __init__(self, fuzzer):
        self.fuzzer, self.tally = fuzzer, Tally()
        fuzzer.tables = [Table("a", "a", [])]
        fuzzer.heap.execute("ALTER TABLE a RENAME TO unused")
        fuzzer.heap.execute("CREATE TABLE a AS SELECT id, id / 3 AS x FROM generate_series(0, 8) id")
        fuzzer.heap.execute("GRANT SELECT ON a TO PUBLIC")
        fuzzer.strata.notices.clear()

    def problem(self, query, stratas, form=None):
        trial = Trial(query, form or Plain(), "cpu", ((),), may_be_empty=True)
        wanted = self.fuzzer.heap.outcome(trial.form.statements(query))
        got = self.fuzzer.heap.outcome(trial.form.statements(stratas))
        return self.fuzzer.judge(trial, wanted, got, self.tally)


@pytest.fixture
def judge(cluster, dbname):
    with Fuzzer(cluster, dbname, seed=1) as fuzzer:
        yield Judge(fuzzer)


ID, X = Node("a1.id", type="int"), Node("a1.x", type="int")
BY_X = Select(listing([ID]), Node("FROM a a1"), keys=listing([phrase("{0} DESC", X)]))


def test_oracle_takes_ties_in_any_order_and_nothing_else(judge):
    assert not judge.problem(BY_X, "SELECT id FROM a ORDER BY x DESC, id % 2")
    assert judge.problem(BY_X, "SELECT id FROM a ORDER BY x")

    window = replace(BY_X, offset=2, limit=3)
    assert not judge.problem(window, "VALUES (6), (5), (3)")
    for rows in ("(6), (5), (5)", "(6), (7), (3)", "(6), (5), (2)", "(6), (5)"):
        assert judge.problem(window, f"VALUES {rows}")

    cursor = Cursor("SCROLL", ("FETCH LAST", "FETCH ABSOLUTE 4"), None)
    assert not judge.problem(BY_X, "SELECT id FROM a ORDER BY x DESC, id % 2", cursor)
    assert judge.problem(BY_X, "SELECT id FROM a ORDER BY id < 5, id", cursor)


def test_oracle_excuses_only_what_a_plan_on_heap_does(judge, monkeypatch):
    monkeypatch.setattr(other_plans, "ATTEMPTS", 12)
    leading = Select(
        listing([Node("6 / (2 - a1.x)")]), BY_X.body, keys=listing([phrase("{0} ", ID)]), limit=1
    )
    assert not judge.problem(leading, "SELECT 3")
    assert judge.tally.counts == {(EXCUSED, "indexes: rows for an error"): 1}
    assert judge.problem(leading, "SELECT 4")
    assert judge.problem(leading, "SELECT 'x'::text::int")
    assert judge.problem(BY_X, "SELECT id / x FROM a")
    assert judge.tally.total(EXCUSED) == 1
