"""The same tables twice, on heap and on strata, and the connections to each."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from threading import Timer

import psycopg
from psycopg.pq import ExecStatus, TransactionStatus

from differential.catalog import CATALOG, READER
from differential.schema import Table
from scripts.pgcluster import Cluster, Session

SETTINGS = {
    "TimeZone": "UTC",
    "default_text_search_config": "english",
    "fuzz.mask": "1",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "min_parallel_table_scan_size": "0",
    "parallel_setup_cost": "0",
    "parallel_tuple_cost": "0",
    "plan_cache_mode": "force_generic_plan",
}
# auto_explain reports the plan that really ran, with what the engine did, and does not instrument it.
WATCHING = {
    "heap": {"statement_timeout": "3s"},
    "strata": {
        "statement_timeout": "120s",
        "client_min_messages": "debug1",
        "session_preload_libraries": "auto_explain",
        "auto_explain.log_min_duration": "0",
        "auto_explain.log_level": "debug1",
        "auto_explain.log_format": "json",
    },
}

Row = tuple[bytes | None, ...]


@dataclass(frozen=True)
class Failure:
    sqlstate: str
    message: str

    def __str__(self) -> str:
        return f"{self.sqlstate} {self.message[:150]}"


# The rows of each statement that returns any, as they were printed; or the first error.
Outcome = list[list[Row]] | Failure


class Side(ExitStack):
    """One access method's schema, in a database that it may fill. `session` is one of two connections."""

    def __init__(self, cluster: Cluster, dbname: str, method: str) -> None:
        super().__init__()
        self.method = method
        self.seconds = int(WATCHING[method]["statement_timeout"].removesuffix("s"))
        self.notices: list[tuple[str, str]] = []
        settings = SETTINGS | WATCHING[method] | {"search_path": f"on_{method}"}
        options = " ".join(f"-c {name}={value}" for name, value in settings.items())
        self.sessions = [cluster.connect(dbname, options=options) for _ in range(2)]
        for session in self.sessions:
            self.callback(session.close)
            session.add_notice_handler(
                lambda n: self.notices.append((str(n.severity), str(n.message_primary)))
            )

    @property
    def session(self) -> Session:
        return self.sessions[0]

    def switch_connection(self) -> None:
        self.sessions.reverse()

    def execute(self, statement: str) -> psycopg.Cursor:
        return self.session.execute(
            statement.replace("USING :am", f"USING {self.method}").replace(":'am'", f"'{self.method}'")
        )

    def execute_in_time(self, statement: str) -> psycopg.Cursor:
        """statement_timeout does not cover the COMMIT that computes a held cursor."""
        if statement != "COMMIT":
            return self.execute(statement)
        timer = Timer(self.seconds, self.session.cancel)
        timer.start()
        try:
            return self.execute(statement)
        finally:
            timer.cancel()

    def create(self, tables: list[Table]) -> None:
        schema = f"on_{self.method}"
        self.execute(
            f"SET statement_timeout = 0; DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}"
        )
        for statement in CATALOG + [statement for table in tables for statement in table.script]:
            self.execute(statement)
        self.execute(f"GRANT ALL ON SCHEMA {schema} TO {READER}")

    def outcome(self, statements: list[str]) -> Outcome:
        """Leaves an open transaction open and usable. Raises if the connection is lost."""
        is_nested = self.session.info.transaction_status != TransactionStatus.IDLE
        results, deadline = [], time.monotonic() + self.seconds
        if is_nested:
            self.execute("SAVEPOINT outcome")
        try:
            for statement in statements:
                if is_nested and statement in ("BEGIN", "COMMIT"):
                    continue
                result = self.execute_in_time(statement).pgresult
                if result and result.status == ExecStatus.TUPLES_OK:
                    rows = range(result.ntuples)
                    columns = [[result.get_value(i, j) for i in rows] for j in range(result.nfields)]
                    results.append(list(zip(*columns, strict=True)))
            # A timeout that fires as the last rows are sent hits the next statement.
            if time.monotonic() > deadline:
                self.execute("SELECT")
        except psycopg.Error as error:
            if not error.sqlstate or self.session.closed:
                raise
            if self.session.info.transaction_status != TransactionStatus.IDLE:
                self.execute("ROLLBACK TO outcome" if is_nested else "ROLLBACK")
            self.execute("CLOSE ALL")
            return Failure(error.sqlstate, str(error.diag.message_primary))
        return results
