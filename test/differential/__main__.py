"""Fuzzes for longer than `make test` does: make fuzz [ENGINE=gpu] [SEED=1] [QUERIES=100000] [SECONDS=180] [JOBS=4]."""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from differential.fuzzer import Fuzzer
from differential.tally import Tally
from scripts.pgcluster import ROOT, Cluster, install, parse_settings

TRIALS_PER_SEED = 100
TRIALS_PER_LARGE_SEED = 25
LARGE_ROWS = 50000
SHRUNK_PER_JOB = 5
SCRIPTS = ROOT / "results/fuzz"

# Jobs are forked, and share these.
forking = multiprocessing.get_context("fork")
seeds_taken, queries_run, findings_made = (forking.Value("q", 0) for _ in range(3))


def add(counter: "multiprocessing.sharedctypes.Synchronized[int]", amount: int) -> int:
    """Returns the value before."""
    with counter.get_lock():
        counter.value += amount
        return counter.value - amount


def goes_on(options: argparse.Namespace) -> bool:
    return (
        queries_run.value < options.queries
        and findings_made.value < options.findings
        and time.monotonic() < options.deadline
    )


def run_seed(options: argparse.Namespace, cluster: Cluster, seed: int, known_findings: int) -> Tally:
    with Fuzzer(cluster, "postgres", seed) as fuzzer:
        tally = fuzzer.tally
        for number in range(TRIALS_PER_LARGE_SEED if fuzzer.tables[0].rows > LARGE_ROWS else TRIALS_PER_SEED):
            if not goes_on(options):
                break
            queries, findings = tally.queries, len(tally.findings)
            is_alive = fuzzer.run(number, options.engine, shrinks=known_findings + findings < options.shrink)
            add(queries_run, tally.queries - queries)
            for finding in tally.findings[findings:]:
                add(findings_made, 1)
                path = SCRIPTS / f"{seed}-{finding.queries}.sql"
                path.write_text(finding.script)
                print(f"{finding}\nIts script, {path.relative_to(ROOT)}:\n{finding.script}", flush=True)
            if not is_alive:
                print(f"The server's log ends:\n{cluster.log()[-3000:]}")
                cluster.crash()
                cluster.start()
                break
    return tally


def run_job(options: argparse.Namespace, job: int) -> Tally:
    """Takes one seed after another, on a cluster of its own."""
    cluster = Cluster(f"fuzz-{job}", {"STRATA_GPU": "none"} if options.engine in ("cpu", "off") else {})
    cluster.destroy()
    cluster.create()
    cluster.configure({"autovacuum": "off", "strata.threads": 4} | parse_settings(options.set))
    cluster.start()
    tally = Tally()
    try:
        while goes_on(options):
            seed = options.seed + add(seeds_taken, 1)
            tally += run_seed(options, cluster, seed, len(tally.findings))
    except BaseException:
        print(f"Seed {seed} stopped. The server's log ends:\n{cluster.log()[-3000:]}")
        raise
    finally:
        cluster.destroy()
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="cpu", choices=["cpu", "gpu", "auto", "off"])
    parser.add_argument("--seed", type=int, default=1, help="of the first set of tables")
    parser.add_argument("--queries", type=int, default=10000)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--findings", type=float, default=float("inf"), help="stop after this many")
    parser.add_argument(
        "--shrink", type=int, default=SHRUNK_PER_JOB, help="findings to make smaller, in each job"
    )
    parser.add_argument("--set", default="", help="server settings: 'name=value name=value'")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    install()
    SCRIPTS.mkdir(parents=True, exist_ok=True)
    options.deadline = time.monotonic() + options.seconds
    with ProcessPoolExecutor(options.jobs, forking) as pool:
        tally = sum(pool.map(partial(run_job, options), range(options.jobs)), Tally())
    print(tally)
    sys.exit(bool(tally.findings))


if __name__ == "__main__":
    main()
