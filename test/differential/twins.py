"""Runs queries on strata tables and on their heap twins, and judges the outcomes."""

import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from random import Random

import psycopg

from differential.queries import Generator
from differential.schema import Table, random_tables
from differential.syntax import Node
from scripts.pgcluster import Cluster, Session

ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe"]
FALLBACK = "strata falls back to PostgreSQL's plan: "
HEAP_TIMEOUT = "500ms"
TOP_ROWS = re.compile(
    r"SELECT \* FROM (?P<source>\(.*\) top\([^)]*\)) ORDER BY (?P<key>c\d+)(?P<direction>[^,]*),"
    r".* LIMIT (?P<count>\d+)(?: OFFSET (?P<skipped>\d+))?"
)

# The rows as printed, or a SQLSTATE.
Outcome = Counter[tuple[bytes | None, ...]] | str


def with_parameters(query: str) -> str:
    """The query as a prepared statement whose typed constants are parameters."""
    numbers: dict[str, int] = {}
    body = re.sub(
        r"('[^']*'|NULL)::(\w+)",
        lambda match: f"${numbers.setdefault(match[0], len(numbers) + 1)}::{match[2]}",
        query,
    )
    arguments = f"({', '.join(numbers)})" if numbers else ""
    return f"DEALLOCATE ALL; PREPARE query AS {body}; EXECUTE query{arguments}"


def with_leading_rows_only(query: str) -> str:
    """A top-N query that first drops the rows that lose by their first key, as an index on that key would."""

    def filtered(top: re.Match[str]) -> str:
        count = int(top["count"]) + int(top["skipped"] or 0)
        leading = f"SELECT {top['key']} FROM {top['source']} ORDER BY 1 {top['direction']} LIMIT {count}"
        leads = f"EXISTS (SELECT FROM ({leading}) kept(key) WHERE key IS NOT DISTINCT FROM {top['key']})"
        return f"SELECT * FROM {top['source']} WHERE {leads}{query[top.end('source') : top.end()]}"

    return TOP_ROWS.sub(filtered, query)


def outcome(session: Session, query: str) -> Outcome:
    try:
        cursor = session.execute(query)
        while cursor.nextset():
            pass
        result = cursor.pgresult
    except psycopg.Error as error:
        if not error.sqlstate or session.closed:
            raise
        return error.sqlstate if is_row_error(error.sqlstate) else f"{error.sqlstate} {error}"
    assert result
    return Counter(
        tuple(result.get_value(i, j) for j in range(result.nfields)) for i in range(result.ntuples)
    )


def is_row_error(result: Outcome) -> bool:
    return isinstance(result, str) and result.startswith(("22", "21", "0A000 cannot convert"))


@dataclass
class Tally:
    queries: int = 0
    in_engine: int = 0
    errors: int = 0
    plan_dependent: int = 0
    fallbacks: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(**{name: value + getattr(other, name) for name, value in vars(self).items()})

    def __str__(self) -> str:
        return (
            f"{self.queries} queries: {self.in_engine} answered by the engine, {self.errors} raised errors, "
            f"{self.plan_dependent} raised by one plan only, {self.fallbacks.total()} fell back, {len(self.failures)} differed"
        )


class Twins(ExitStack):
    """The tables of one seed, in schemas on_heap and on_strata of a database that it may fill."""

    def __init__(self, cluster: Cluster, dbname: str, engine: str, seed: int) -> None:
        super().__init__()
        self.seed = seed
        self.random = Random(seed)
        self.tables: list[Table] = random_tables(self.random)
        self.zone = self.random.choice(ZONES)
        self.spelled = with_parameters if seed % 4 == 0 else str
        self.notices: list[tuple[str, str]] = []
        self.plan_dependent = 0
        self.heap, self.strata, self.without_engine = (
            self.enter_context(cluster.connect(dbname)) for _ in range(3)
        )
        for session, am in ((self.heap, "heap"), (self.strata, "strata"), (self.without_engine, "strata")):
            session.execute(f"SET search_path = on_{am}; SET TimeZone = '{self.zone}'")
            session.execute("SET max_parallel_workers_per_gather = 0; SET statement_timeout = '60s'")
            session.execute("SET plan_cache_mode = force_generic_plan")
        for session, am in ((self.heap, "heap"), (self.strata, "strata")):
            session.execute(f"DROP SCHEMA IF EXISTS on_{am} CASCADE; CREATE SCHEMA on_{am}")
            for table in self.tables:
                for statement in table.script:
                    session.execute(statement.replace("{am}", am))
        self.heap.set("statement_timeout", HEAP_TIMEOUT)
        self.without_engine.set("strata.engine", "off")
        self.strata.set("strata.engine", engine)
        self.strata.set("client_min_messages", "debug1")
        self.strata.add_notice_handler(
            lambda notice: self.notices.append((str(notice.severity), str(notice.message_primary)))
        )

    def answers(self) -> int:
        return int(
            self.strata.value("SELECT coalesce(cpu_queries + gpu_queries, 0) FROM strata.engine_status")
        )

    def plan_explains(self, query: str, wanted: Outcome, got: Outcome) -> bool:
        """Which rows reach an expression depends on the plan, and so does the error that comes first."""
        errors = [is_row_error(result) for result in (wanted, got) if isinstance(result, str)]
        if not errors or not all(errors):
            return False
        has_several_tables = len(re.findall(r"\b[a-d] t\d", query)) > 1
        if len(errors) == 2 or has_several_tables or got == outcome(self.without_engine, query):
            return True
        # The engine skips unused values, as PostgreSQL does without a fence, or with an index for the order.
        unfenced = query.replace("AS MATERIALIZED", "AS NOT MATERIALIZED")
        return isinstance(wanted, str) and any(
            got == outcome(self.heap, lazier) for lazier in (unfenced, with_leading_rows_only(unfenced))
        )

    def judge(self, query: str, wanted: Outcome) -> str | None:
        """What is wrong with strata's outcome, if anything."""
        self.notices.clear()
        got = outcome(self.strata, query)
        for severity, text in self.notices:
            if severity != "DEBUG" and "_memory" not in text:
                return f"{severity}: {text}"
        if got == wanted:
            return None
        if self.plan_explains(query, wanted, got):
            self.plan_dependent += 1
            return None
        if isinstance(wanted, str) or isinstance(got, str):
            return f"heap: {str(wanted)[:200]}\nstrata: {str(got)[:200]}"
        return f"only heap: {(wanted - got).most_common(3)}\nonly strata: {(got - wanted).most_common(3)}"

    def heap_outcome(self, query: str) -> Outcome | None:
        """None if the query is invalid or takes too long."""
        wanted = outcome(self.heap, query)
        return wanted if is_row_error(wanted) or not isinstance(wanted, str) else None

    def difference(self, query: Node) -> str | None:
        wanted = self.heap_outcome(self.spelled(str(query)))
        return None if wanted is None else self.judge(self.spelled(str(query)), wanted)

    def shrink(self, query: Node) -> Node:
        while simpler := next((node for node in query.simplifications() if self.difference(node)), None):
            query = simpler
        return query

    def run(self, count: int, tally: Tally) -> None:
        generator = Generator(self.random, self.tables)
        while count:
            query = generator.query()
            if (wanted := self.heap_outcome(self.spelled(str(query)))) is None:
                continue
            count -= 1
            before, self.plan_dependent = self.answers(), 0
            problem = self.judge(self.spelled(str(query)), wanted)
            reasons = [text.removeprefix(FALLBACK) for _, text in self.notices if text.startswith(FALLBACK)]
            tally.queries += 1
            tally.plan_dependent += self.plan_dependent
            if is_row_error(wanted):
                tally.errors += 1
            else:
                tally.in_engine += not reasons and self.answers() > before
                tally.fallbacks.update(reasons[:1])
            if problem:
                query = self.shrink(query)
                tally.failures.append(
                    f"seed {self.seed}, {self.zone}: {self.spelled(str(query))}\n{self.difference(query) or problem}"
                )
