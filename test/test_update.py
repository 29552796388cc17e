"""ALTER EXTENSION strata UPDATE, and the library in a database that has not had it yet."""

import json

import pytest
from engine_probes import SALES, TOTALS, runs_on, status, without_engine

from scripts.pgcluster import ROOT

VERSION = "SELECT extversion FROM pg_extension WHERE extname = 'strata'"
MEMBERS = """
    SELECT pg_describe_object(classid, objid, 0) FROM pg_depend JOIN pg_extension ON oid = refobjid
    WHERE extname = 'strata' AND deptype = 'e' ORDER BY 1"""


@pytest.fixture
def old(db):
    db.execute("DROP EXTENSION strata; CREATE EXTENSION strata VERSION '1.0'")
    db.execute(SALES)
    return db


def test_package_and_extension_have_one_version(db):
    meta = json.loads((ROOT / "META.json").read_text())
    assert meta["version"] == meta["provides"]["strata"]["version"] == db.value(VERSION) + ".0"


def test_everything_works_before_and_after(cluster, old):
    totals = without_engine(old, TOTALS)
    old.set("strata.engine", "cpu")
    for _ in ("before", "after"):
        old.execute(
            "SELECT strata.evict('sales'), strata.prewarm('sales'), strata.decompose('sales', 'id', 9)"
        )
        assert runs_on(old, TOTALS) == "CPU"
        assert old.rows(TOTALS) == totals
        assert status(old, "cpu_queries") > 0
        assert old.value("SELECT count(*) FROM strata.columns JOIN strata.cache USING (column_name)") == 3
        assert old.value("SELECT strata.estimate_size('sales')") > 0
        assert 250000 in old.value("SELECT strata.count_bounds(*) FROM sales")
        old.execute("ALTER EXTENSION strata UPDATE")
    with cluster.connect() as fresh:
        assert (old.value(VERSION), old.rows(MEMBERS)) == (fresh.value(VERSION), fresh.rows(MEMBERS))


def test_update_removes_only_stranded_labels(old):
    old.execute("""
        SELECT strata.decompose('sales', 'id', 9);
        CREATE TABLE converted (id int);
        INSERT INTO pg_seclabel SELECT 'converted'::regclass, 'pg_class'::regclass, 1, provider, 'bits=9'
            FROM unnest('{strata,another}'::text[]) provider;
        ALTER EXTENSION strata UPDATE""")
    assert old.rows("SELECT objname, provider FROM pg_seclabels ORDER BY 1") == [
        ("converted.id", "another"),
        ("sales.id", "strata"),
    ]
