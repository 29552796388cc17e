"""The throwaway clusters of scripts/cluster, for the tests, the demo and the benchmarks."""

from __future__ import annotations

import os
import shlex
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import psycopg
from psycopg.abc import Params
from psycopg.rows import TupleRow
from psycopg.sql import Literal

ROOT = Path(__file__).resolve().parent.parent
Value = TypeVar("Value")


def wait_until(condition: Callable[[], Value], timeout: float = 60) -> Value:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition was still false after {timeout} s")
        time.sleep(0.02)
    return value


def output_of(command: Sequence[str | Path], environment: dict[str, str], stdin: str | None = None) -> str:
    """If the command fails, prints the end of its output and raises."""
    result = subprocess.run(command, env=environment, input=stdin, stdout=subprocess.PIPE, text=True)
    if result.returncode:
        print(result.stdout[-3000:])
    result.check_returncode()
    return result.stdout


def parse_settings(text: str) -> dict[str, object]:
    """From 'name=value name=value'."""
    pairs = (setting.split("=", 1) for setting in text.split())
    return {pair[0]: pair[1] for pair in pairs}


def install(environment: dict[str, str] | None = None) -> None:
    """Builds strata and puts it into the installation that this checkout's clusters share."""
    subprocess.run([ROOT / "scripts/cluster", "install"], env=os.environ | (environment or {}), check=True)


class Session(psycopg.Connection[TupleRow]):
    """A connection with shorthands for a query's result."""

    def rows(self, query: str, params: Params | None = None) -> list[TupleRow]:
        return self.execute(query, params).fetchall()

    def column(self, query: str, params: Params | None = None) -> list[Any]:
        return [row[0] for row in self.rows(query, params)]

    def value(self, query: str, params: Params | None = None) -> Any:  # noqa: ANN401
        ((value,),) = self.rows(query, params)
        return value

    def set(self, name: str, value: object) -> None:
        self.execute("SELECT set_config(%s, %s, false)", (name, str(value)))

    def explain(self, query: str, options: str = "COSTS OFF") -> str:
        return "\n".join(self.column(f"EXPLAIN ({options}) {query}"))


class Cluster:
    """A named cluster, which need not exist yet.

    `environment` reaches scripts/cluster and the server. `folder` holds the socket, and both the caller and
    the server can use it for files.
    """

    def __init__(self, name: str, environment: dict[str, str] | None = None) -> None:
        self.name = name
        self.environment = environment or {}
        exports = (shlex.split(line) for line in self._control("env").splitlines())
        self.variables = dict(words[1].split("=", 1) for words in exports if words[0] == "export")
        self.bindir = Path(self.variables["STRATA_BINDIR"])
        self.folder = Path(self.variables["PGHOST"])
        self.data = Path(self.variables["PGDATA"])
        self.gpu = self.variables["STRATA_GPU"]

    def _control(self, *arguments: str | Path) -> str:
        command: list[str | Path] = [ROOT / "scripts/cluster", "-n", self.name, *arguments]
        return output_of(command, os.environ | self.environment)

    def create(self, *initdb_options: str) -> None:
        """Runs initdb, unless the cluster exists."""
        self._control("init", *initdb_options)

    def create_from(self, primary: Cluster, standby: bool = True) -> None:
        """Fills this cluster with a base backup of `primary`."""
        source = ["-d", primary.conninfo(), "--checkpoint=fast", "--no-sync"]
        self.as_server(self.bindir / "pg_basebackup", *source, "-D", self.data, *(["-R"] if standby else []))

    def configure(self, settings: dict[str, object]) -> None:
        """Takes effect at the next start or reload."""
        with (self.data / "postgresql.conf").open("a") as file:
            for name, value in settings.items():
                quoted = str(value).replace("\\", "\\\\").replace("'", "''")
                file.write(f"{name} = '{quoted}'\n")

    def start(self) -> None:
        self._control("launch")

    def stop(self) -> None:
        self._control("stop")

    def crash(self) -> None:
        """Stops without a checkpoint, so that the next start replays the WAL."""
        self._control("stop", "immediate")

    def restart(self) -> None:
        self.stop()
        self.start()

    def reload(self) -> None:
        self.as_server(self.bindir / "pg_ctl", "-D", self.data, "reload")

    def promote(self) -> None:
        self.as_server(self.bindir / "pg_ctl", "-D", self.data, "promote")

    def destroy(self) -> None:
        self._control("destroy")

    def catch_up(self, primary: Cluster) -> None:
        """Waits until this standby has replayed all that `primary` has flushed."""
        with primary.connect() as source:
            position = source.value("SELECT pg_current_wal_flush_lsn()")
        wait_until(lambda: self._has_replayed(position))

    def _has_replayed(self, position: str) -> bool:
        try:
            with self.connect() as standby:
                return bool(standby.value("SELECT pg_last_wal_replay_lsn() >= %s", (position,)))
        except psycopg.OperationalError:  # replay may end this session too, for its snapshot
            return False

    def log(self) -> str:
        path = Path(self.variables["STRATA_LOG"])
        return path.read_text(errors="replace") if path.exists() else ""

    def conninfo(self, dbname: str = "postgres", user: str = "postgres") -> str:
        return psycopg.conninfo.make_conninfo(host=str(self.folder), port=5432, user=user, dbname=dbname)

    def connect(self, dbname: str = "postgres", user: str = "postgres", **options: Any) -> Session:  # noqa: ANN401
        """Unless `options` say otherwise, the session is in autocommit and prepares nothing by itself."""
        defaults: dict[str, Any] = {"autocommit": True, "prepare_threshold": None}
        return Session.connect(self.conninfo(dbname, user), **(defaults | options))

    def create_database(self, name: str, locale: str = "") -> None:
        """Makes an empty database with the extension, replacing any of that name."""
        self.drop_database(name)
        with self.connect() as session:
            options = f"TEMPLATE template0 LOCALE {Literal(locale).as_string(session)}" if locale else ""
            session.execute(f"CREATE DATABASE {name} {options}")
        with self.connect(name) as session:
            session.execute("CREATE EXTENSION strata")

    def drop_database(self, name: str) -> None:
        with self.connect() as session:
            session.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")

    def client_environment(self) -> dict[str, str]:
        return os.environ | self.variables | {"PATH": f"{self.bindir}:{os.environ['PATH']}"}

    def run(self, *command: str | Path, stdin: str | None = None) -> str:
        """Runs a client such as psql or pg_dump against this cluster, and returns its output."""
        return output_of(command, self.client_environment(), stdin)

    def as_server(self, *command: str | Path) -> str:
        """Runs a command as the user that owns the data directory."""
        return self._control("as-server", *command)


# These would override the socket that every connection here names.
for variable in ("PGHOSTADDR", "PGSERVICE"):
    os.environ.pop(variable, None)
