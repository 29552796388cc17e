"""Runs the pg_regress cases and the isolation specs, so that one command counts every test."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from engine_probes import HAS_REAL_GPU

from scripts.pgcluster import ROOT

SPREAD_OVER_WORKERS = True


def regress_runs():
    for path in sorted(ROOT.glob("sql/*.sql")):
        if not path.name.startswith("strata--"):
            listed = re.search(r"^-- engines: (.*)", path.read_text(), re.MULTILINE)
            engines = listed[1].split() if listed else ["auto"]
            # Such a case leaves out gpu only because the stand-ins would take too long.
            if HAS_REAL_GPU and "cpu" in engines and "gpu" not in engines:
                engines.append("gpu")
            yield from ((path.stem, engine) for engine in engines)


def run(cluster, *command):
    return subprocess.run(
        command, cwd=ROOT, env=cluster.client_environment(), capture_output=True, text=True, errors="replace"
    )


@pytest.mark.parametrize(("case", "setting"), list(regress_runs()))
def test_regress(request, cluster, case, setting):
    if setting == "gpu":
        request.getfixturevalue("gpu")
    result = run(cluster, "scripts/regress", "-e", setting, case)
    if result.returncode:
        pytest.fail(result.stdout + result.stderr, pytrace=False)
    if result.stdout.startswith("skipped"):
        pytest.skip(result.stdout.splitlines()[0])


@pytest.mark.parametrize("spec", sorted(path.stem for path in ROOT.glob("test/isolation/specs/*.spec")))
def test_isolation(cluster, spec):
    pgxs = Path(subprocess.check_output([os.environ.get("PG_CONFIG", "pg_config"), "--pgxs"], text=True))
    output = ROOT / f"results/{spec}.isolation"
    output.mkdir(parents=True, exist_ok=True)
    result = run(
        cluster,
        pgxs.parent.parent / "test/isolation/pg_isolation_regress",
        f"--bindir={cluster.bindir}",
        "--inputdir=test/isolation",
        f"--outputdir={output}",
        "--load-extension=strata",
        spec,
    )
    if result.returncode:
        differences = output / "regression.diffs"
        report = differences.read_text()[:10000] if differences.exists() else result.stdout + result.stderr
        pytest.fail(f"{report}\nThe output is in {output}/results/{spec}.out", pytrace=False)
