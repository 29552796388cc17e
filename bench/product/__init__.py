"""Generated product-analytics events, with jsonb, arrays and monthly partitions."""

from pathlib import Path

from bench.duck import Connection, copy_from_postgres
from bench.loading import in_parallel, split_rows
from bench.workbench import CORES, Workbench
from scripts.pgcluster import Cluster

FOLDER = Path(__file__).parent
DUCKDB_COLUMNS = """event_id, ts, event_uuid, user_id, session_id, type, url, referrer, device, country,
    props, to_json(tags), ip, product_id, qty, currency, amount, revenue, duration, is_bot"""


class Product:
    def __init__(self, rows: int) -> None:
        self.rows = rows
        self.name = f"product_{rows}"

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        def insert(run: tuple[int, int]) -> None:
            with cluster.connect(dbname) as session:
                session.execute(
                    f"INSERT INTO events SELECT * FROM events_rows({run[0] + 1}, {run[1] + 1}, {self.rows})"
                )

        with cluster.connect(dbname) as session:
            session.set("default_table_access_method", access_method)
            session.execute((FOLDER / "schema.sql").read_text())
            session.execute((FOLDER / "generate.sql").read_text())
        in_parallel(insert, split_rows(self.rows, CORES), CORES)

    def load_duckdb(self, connection: Connection, workbench: Workbench) -> None:
        connection.execute((FOLDER / "schema_duckdb.sql").read_text())
        parts = [(table, f"TABLE {table}") for table in ("users", "products", "fx")]
        parts += [("events", f"SELECT {DUCKDB_COLUMNS} FROM events_2024{month:02}") for month in range(1, 7)]
        copy_from_postgres(connection, workbench, self, parts)
