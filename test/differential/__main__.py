"""Fuzzes for longer than `make test` does: make fuzz [ENGINE=gpu] [SEED=1] [QUERIES=100000] [SECONDS=180] [JOBS=4]."""

import argparse
import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial

import psycopg

from differential.catalog import READER
from differential.fuzzer import Fuzzer
from differential.tally import Tally
from scripts.pgcluster import ROOT, Cluster, install, parse_settings, wait_until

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


def accepts_connections(cluster: Cluster) -> bool:
    """The server recovers from a backend's crash by itself."""
    with suppress(psycopg.OperationalError), cluster.connect():
        return True
    return False


def run_seed(
    options: argparse.Namespace, cluster: Cluster, dbname: str, seed: int, known_findings: int
) -> Tally:
    with Fuzzer(cluster, dbname, seed) as fuzzer:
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
                wait_until(lambda: accepts_connections(cluster))
                break
    return tally


def start_cluster(options: argparse.Namespace, number: int, cleanup: ExitStack) -> Cluster:
    cluster = Cluster(f"fuzz-{number}", {"STRATA_GPU": "none"} if options.engine in ("cpu", "off") else {})
    cluster.destroy()
    cluster.create()
    cleanup.callback(cluster.destroy)
    settings = {"autovacuum": "off", "strata.threads": 4, "max_connections": 20 + 8 * options.jobs}
    cluster.configure(settings | parse_settings(options.set))
    cluster.start()
    with cluster.connect() as session:
        session.execute(f"CREATE ROLE {READER}")
    return cluster


def start_clusters(options: argparse.Namespace, cleanup: ExitStack) -> list[Cluster]:
    """One for each job, unless they use a GPU: engines that share one wait their turn for every kernel."""
    first = start_cluster(options, 0, cleanup)
    return [
        first if job == 0 or first.gpu != "none" else start_cluster(options, job, cleanup)
        for job in range(options.jobs)
    ]


def run_job(options: argparse.Namespace, job: int, cluster: Cluster) -> Tally:
    """Takes one seed after another, in a database of its own."""
    dbname = f"fuzz_{job}"
    cluster.create_database(dbname)
    tally = Tally()
    try:
        while goes_on(options):
            seed = options.seed + add(seeds_taken, 1)
            tally += run_seed(options, cluster, dbname, seed, len(tally.findings))
    except BaseException:
        print(f"Seed {seed} stopped. The server's log ends:\n{cluster.log()[-3000:]}")
        raise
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
    with ExitStack() as cleanup, ProcessPoolExecutor(options.jobs, forking) as pool:
        clusters = start_clusters(options, cleanup)
        options.deadline = time.monotonic() + options.seconds
        tally = sum(pool.map(partial(run_job, options), range(options.jobs), clusters), Tally())
    print(tally)
    sys.exit(bool(tally.findings))


if __name__ == "__main__":
    main()
