"""Each script of test/tables/ must print the same for strata tables as for heap tables, errors included."""

import subprocess

import pytest
from engine_probes import HAS_REAL_GPU

from scripts.pgcluster import ROOT

SCRIPTS = sorted(path.stem for path in ROOT.glob("test/tables/*.sql"))
# The stand-ins would take minutes to compile their kernels.
FOR_A_REAL_GPU = ("bulk_changes", "combining", "windows")
heap_outputs = {}


def run_script(cluster, script, access_method, setting):
    cluster.create_database("tables")
    options = ["-XAt", "-v", "VERBOSITY=sqlstate", "-v", f"am={access_method}", "-d", "tables"]
    return subprocess.run(
        ["psql", *options, "-f", ROOT / f"test/tables/{script}.sql"],
        env=cluster.client_environment() | {"PGOPTIONS": f"-c strata.engine={setting}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout.splitlines()


def assert_same_as_heap(cluster, script, setting):
    if script not in heap_outputs:
        heap_outputs[script] = run_script(cluster, script, "heap", "off")
    # Class 42 would be a mistake in the script itself.
    assert not [line for line in heap_outputs[script] if "ERROR:  42" in line]
    assert run_script(cluster, script, "strata", setting) == heap_outputs[script]


@pytest.mark.parametrize("script", SCRIPTS)
def test_without_the_engine(cluster, script):
    assert_same_as_heap(cluster, script, "off")


@pytest.mark.parametrize("script", SCRIPTS)
def test_with_the_engine(cluster, script, engine):
    if engine == "gpu" and script in FOR_A_REAL_GPU and not HAS_REAL_GPU:
        pytest.skip("needs a real GPU")
    answered = f"SELECT {engine}_queries FROM strata.engine_status"
    with cluster.connect() as session:
        before = session.value(answered)
        assert_same_as_heap(cluster, script, engine)
        assert session.value(answered) > before
