"""The TPC-H tables and queries."""

from decimal import Decimal
from pathlib import Path

from bench.duck import Connection
from bench.suite import Query, read_queries
from bench.tpcgen import Generator
from bench.workbench import Workbench
from scripts.pgcluster import Cluster

FOLDER = Path(__file__).parent
# Megabytes of text for each unit of scale, largest first.
TABLES = {
    "lineitem": 760,
    "orders": 170,
    "partsupp": 120,
    "part": 24,
    "customer": 24,
    "supplier": 1.4,
    "nation": 0,
    "region": 0,
}
# The queries whose ORDER BY allows ties, and the columns that it sorts on.
SORT_COLUMNS = {"q03": (1, 2), "q10": (2,), "q11": (1,), "q18": (4, 3)}


class Tpch:
    def __init__(self, scale: float) -> None:
        self.scale = scale
        self.generator = Generator("tpch", scale)
        self.name = f"tpch_sf{scale:g}".replace(".", "_")

    def queries(self, numbers: str = "") -> list[Query]:
        fraction = format(Decimal(f"{0.0001 / self.scale:.10g}"), "f")
        queries = read_queries(FOLDER / "queries", numbers)
        for query in queries:
            query.text = query.duckdb_text = query.text.replace(":fraction", fraction)
            query.sort_columns = SORT_COLUMNS.get(query.name, ())
        return queries

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        with cluster.connect(dbname) as session:
            session.set("default_table_access_method", access_method)
            session.execute((FOLDER / "schema.sql").read_text())
            self.generator.load(cluster, dbname, TABLES, access_method)
            if access_method == "heap":
                session.execute((FOLDER / "indexes.sql").read_text())

    def load_duckdb(self, connection: Connection, workbench: Workbench) -> None:
        connection.execute((FOLDER / "schema.sql").read_text())
        self.generator.insert_into(connection, workbench.cluster.folder, TABLES)
