"""The TPC-DS tables and queries. Their text comes from DuckDB's tpcds extension at run time."""

import re
from importlib.resources import files

import duckdb

from bench.duck import Connection
from bench.suite import Query
from bench.tpcgen import Generator
from bench.workbench import Workbench
from scripts.pgcluster import Cluster

# Megabytes of text for each unit of scale. The other tables are small, or grow more slowly than the scale.
FACT_TABLES = {
    "store_sales": 370,
    "catalog_sales": 280,
    "inventory": 220,
    "web_sales": 140,
    "store_returns": 31,
    "catalog_returns": 21,
    "web_returns": 10,
}
# DuckDB divides decimals in floats, which can change Q49's ranks and Q78's rounding.
DIFFER_IN_DUCKDB = (49, 78)
# DuckDB averages in floats too. Unrounded, their noise would order the rows that this sort key leaves tied.
INEXACT_SORT_KEY = re.compile(r"(?<=ORDER BY )sum_sales - avg_monthly_sales")


def read_extension() -> tuple[dict[str, str], dict[int, str]]:
    """Returns each table's CREATE TABLE, and each query."""
    path = files("duckdb_extension_tpcds") / f"extensions/v{duckdb.__version__}/tpcds.duckdb_extension"
    with duckdb.connect() as connection:
        connection.execute(f"LOAD '{path}'; CALL dsdgen(sf = 0)")
        return (
            dict(connection.execute("SELECT table_name, sql FROM duckdb_tables()").fetchall()),
            dict(connection.execute("SELECT query_nr, query FROM tpcds_queries()").fetchall()),
        )


class Tpcds:
    def __init__(self, scale: float, only_for: tuple[int, ...] = ()) -> None:
        """With `only_for`, it has just the tables that those queries name."""
        self.generator = Generator("tpcds", scale)
        self.name = f"tpcds_sf{scale:g}".replace(".", "_") + "".join(f"_q{number}" for number in only_for)
        self._schema, self._texts = read_extension()
        if only_for:
            words = {
                word
                for number in only_for
                for word in re.findall(r"(?:FROM|JOIN|,)\s*(\w+)", self._texts[number])
            }
            self._schema = {table: sql for table, sql in self._schema.items() if table in words}
        self._tables = {t: size for t, size in FACT_TABLES.items() if t in self._schema}
        self._tables |= {table: 0 for table in self._schema if table not in FACT_TABLES}

    def queries(self, numbers: str = "") -> list[Query]:
        chosen = [int(number) for number in numbers.replace(",", " ").split()] or sorted(self._texts)
        if unknown := set(chosen) - set(self._texts):
            raise SystemExit(f"TPC-DS has no query {min(unknown)}")
        return [
            Query(
                f"q{number:02}",
                self._texts[number],
                INEXACT_SORT_KEY.sub(r"round(\g<0>, 6)", self._texts[number]),
                duckdb_differs=number in DIFFER_IN_DUCKDB,
            )
            for number in chosen
        ]

    def load_postgres(self, cluster: Cluster, dbname: str, access_method: str) -> None:
        with cluster.connect(dbname) as session:
            session.set("default_table_access_method", access_method)
            session.execute("\n".join(self._schema.values()))
        self.generator.load(cluster, dbname, self._tables, access_method)

    def load_duckdb(self, connection: Connection, workbench: Workbench) -> None:
        connection.execute("\n".join(self._schema.values()))
        self.generator.insert_into(connection, workbench.cluster.folder, self._tables)
