"""Times what a query costs beyond its work: the fixed cost, a restart, and a new query shape."""

import statistics
import sys
import time
from functools import partial

from bench import plans
from bench.suite import Query
from bench.timing import Run, median_ms, print_table, run_postgres, warm_runs
from bench.tpch import Tpch
from bench.workbench import Record, Workbench, engine_status, open_workbench, option_parser
from scripts.pgcluster import Session, wait_until

FIXED_COST_QUERY = "SELECT sum(n_regionkey) FROM nation WHERE n_nationkey < 20"
FIXED_COST_RUNS = 1000
PAUSED_RUNS = 100
PAUSE_SECONDS = 0.01  # long enough for every thread to fall asleep
NEW_SHAPE_ROUNDS = 3
COMPILER_POLL_SECONDS = 0.2
MIN_GPU_SCALE = 2  # below it, auto leaves some subqueries on the CPU


def run_after_pause(session: Session, query: str) -> Run:
    time.sleep(PAUSE_SECONDS)
    return run_postgres(session, query)


def fixed_cost(workbench: Workbench, dbname: str, engine: str) -> Record:
    """A query over 25 rows, planning included, beside one that does nothing; in a row, and after pauses."""
    with workbench.connect(dbname, engine) as session:
        if not plans.analyze(session, FIXED_COST_QUERY)["wholly_in_engine"]:
            raise SystemExit("the engine did not run the query")
        return {
            f"{name}{pace}_ms": median_ms(warm_runs(partial(run, session, query), runs))
            for name, query in (("query", FIXED_COST_QUERY), ("select_1", "SELECT 1"))
            for pace, run, runs in (
                ("", run_postgres, FIXED_COST_RUNS),
                ("_paused", run_after_pause, PAUSED_RUNS),
            )
        }


def after_restart(workbench: Workbench, dbname: str, engine: str, query: Query) -> Record:
    """The table is in the operating system's cache, and the kernels are on disk as after any restart."""
    with workbench.connect(dbname, engine) as session:
        session.execute(query.text)
    workbench.restart(keep_kernels=True)
    with workbench.connect(dbname, engine) as session:
        first = plans.analyze(session, query.text)
    moved = plans.bytes_copied(first) if engine == "gpu" else plans.bytes_scanned(first)
    moving_ms = plans.phase_ms(first, "Load") + plans.phase_ms(first, "Copy")
    return first | {
        "bytes": moved,
        "gb_s_while_loading": moved / moving_ms / 1e6,
        "gb_s_over_the_query": moved / first["execution_ms"] / 1e6,
    }


def await_kernels(session: Session, query: Query) -> None:
    def runs_on_gpu() -> bool:
        time.sleep(COMPILER_POLL_SECONDS)
        return set(plans.analyze(session, query.text)["ran_on"]) == {"GPU"}

    wait_until(runs_on_gpu)


def first_run_ms(session: Session, query: Query) -> float:
    session.explain(query.text)  # fills the session's catalog caches
    return round(run_postgres(session, query.text).ms, 3)


def meet_shapes(workbench: Workbench, dbname: str, queries: list[Query]) -> dict[str, Record]:
    """Each query's first run under auto, with its columns in host memory and the compiler idle.

    A session pays for fresh memory on its first large result, so the CPU's first run in one is timed too.
    """
    workbench.restart()
    results: dict[str, Record] = {}
    connect = partial(workbench.connect, dbname)
    with connect("cpu") as cpu, connect("cpu") as other_cpu, connect("auto") as auto:
        engine_status(auto)  # starts the GPU
        engine_status(other_cpu)
        for query in queries:
            cpu.execute(query.text)
            times = results[query.name] = {
                "cpu_ms": median_ms(warm_runs(partial(run_postgres, cpu, query.text), 3)),
                "cpu_first_ms": first_run_ms(other_cpu, query),
                "auto_first_ms": first_run_ms(auto, query),
            }
            if "gpu" in workbench.back_ends and workbench.options.scale >= MIN_GPU_SCALE:
                await_kernels(auto, query)
            later = warm_runs(partial(run_postgres, auto, query.text), workbench.options.runs)
            times["auto_later_ms"] = median_ms(later)
    return results


def new_shapes(workbench: Workbench, dbname: str, queries: list[Query]) -> dict[str, Record]:
    """A shape is new only once after a restart, and one run's time is noisy."""
    rounds = [meet_shapes(workbench, dbname, queries) for _ in range(NEW_SHAPE_ROUNDS)]
    return {
        name: {measure: statistics.median(shapes[name][measure] for shapes in rounds) for measure in times}
        for name, times in rounds[0].items()
    }


def describe_ratios(shapes: dict[str, Record], baseline: str) -> str:
    ratios = {name: shape["auto_first_ms"] / shape[baseline] for name, shape in shapes.items()}
    worst = max(ratios, key=ratios.__getitem__)
    return f"median {statistics.median(ratios.values()):.2f}x, worst {ratios[worst]:.2f}x ({worst})"


def print_results(results: Record) -> None:
    rows = []
    for engine, cost in results["fixed_cost"].items():
        for pace, label in (("", ""), ("_paused", " after a pause")):
            note = f"SELECT 1 takes {cost[f'select_1{pace}_ms']} ms"
            rows.append([f"fixed cost{label}, {engine}", cost[f"query{pace}_ms"], note])
    for engine, first in results["after_restart"].items():
        rates = (
            f"{first['gb_s_while_loading']:.2f} GB/s while loading, {first['gb_s_over_the_query']:.2f} in all"
        )
        rows.append(
            [
                f"Q1 after a restart, {engine}",
                first["execution_ms"],
                f"{first['bytes'] / 1e6:,.0f} MB: {rates}",
            ]
        )
    shapes = results["new_shapes"]
    delay = max(shape["auto_first_ms"] - shape["auto_later_ms"] for shape in shapes.values())
    rows.append(["new shape under auto, most over warm", delay, ""])
    rows.append(["against the CPU, warm", None, describe_ratios(shapes, "cpu_ms")])
    rows.append(["against the CPU, first in its session", None, describe_ratios(shapes, "cpu_first_ms")])
    print_table(["measure", "ms", "notes"], rows)


def main() -> int:
    parser = option_parser(__doc__, tpch_scale=1)
    parser.add_argument("--queries", default="", help="the TPC-H queries that serve as new shapes (all)")
    options = parser.parse_args()
    dataset = Tpch(options.scale)
    with open_workbench(options) as workbench:
        dbname = workbench.database(dataset)
        (q1,) = dataset.queries("1")
        engines = workbench.back_ends
        results = {
            "fixed_cost": {engine: fixed_cost(workbench, dbname, engine) for engine in engines},
            "after_restart": {engine: after_restart(workbench, dbname, engine, q1) for engine in engines},
            "new_shapes": new_shapes(workbench, dbname, dataset.queries(options.queries)),
        }
        workbench.save(f"latency_{dataset.name}", results)
        print_results(results)
    return 0


sys.exit(main())
