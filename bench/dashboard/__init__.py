"""A generated web-shop table, and queries as BI tools write them."""

import subprocess
from pathlib import Path

from bench.duck import Connection, copy_from_postgres
from bench.loading import in_parallel, psql_command, split_rows
from bench.workbench import CORES, Workbench
from scripts.pgcluster import Cluster

FOLDER = Path(__file__).parent


class Dashboard:
    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.name = f"dashboard_{rows}"

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        def generate(run: tuple[int, int]) -> None:
            variables = [f"-vfirst={run[0]}", f"-vlast={run[1]}", f"-vrows={self.rows}"]
            subprocess.run(psql_command(cluster, dbname, *variables, "-f", FOLDER / "events.sql"), check=True)

        with cluster.connect(dbname) as session:
            session.execute((FOLDER / "schema.sql").read_text())
            session.execute((FOLDER / "dimensions.sql").read_text())
            session.execute(f"ALTER TABLE events SET ACCESS METHOD {access_method}")
        in_parallel(generate, split_rows(self.rows, CORES), CORES)

    def load_duckdb(self, connection: Connection, workbench: Workbench) -> None:
        connection.execute((FOLDER / "schema.sql").read_text().replace("jsonb", "json"))
        tasks = [
            ("events", f"SELECT * FROM events WHERE event_id BETWEEN {a} AND {b}")
            for a, b in split_rows(self.rows, CORES)
        ]
        tasks += [(table, f"TABLE {table}") for table in ("countries", "products", "campaigns")]
        copy_from_postgres(connection, workbench, self, tasks)
