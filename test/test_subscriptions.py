"""Subscribers of strata tables end up with what subscribers of heap tables do.

Each database has a schema for each access method, with the same tables in both.
"""

import re
from contextlib import ExitStack
from dataclasses import dataclass

import pytest
from conftest import running_cluster
from decoding import LOGICAL, NOISE
from manual import examples
from plan_probes import engine_ran
from storing import digest

from scripts.pgcluster import ROOT, Cluster, Session, wait_until

METHODS = ("heap", "strata")
SETTINGS = LOGICAL | {"wal_retrieve_retry_interval": "50ms", "max_worker_processes": 16}
ROWS = "SELECT n, n % 7, 'note ' || n FROM generate_series({}, {}) n"
ITEMS = "CREATE TABLE items (id int PRIMARY KEY, amount numeric, note text)"


@dataclass
class Node:
    cluster: Cluster
    session: Session

    def on_both(self, *statements):
        for method in METHODS:
            self.session.execute(
                f"SET search_path = on_{method}, public; SET default_table_access_method = {method}"
            )
            for statement in statements:
                self.session.execute(statement.replace("@", method))

    def subscribe(self, publisher, options=""):
        """Returns when the initial copy is done."""
        name = self.session.info.dbname
        conninfo = publisher.cluster.conninfo(publisher.session.info.dbname)
        self.session.execute(f"""CREATE SUBSCRIPTION {name} CONNECTION $${conninfo}$$ PUBLICATION changes
                                 WITH (disable_on_error = true {options})""")
        self.wait_until("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel")

    def wait_until(self, query):
        def holds():
            enabled = "SELECT subenabled FROM pg_subscription WHERE subname = current_database()"
            assert self.session.value(enabled), self.cluster.log()[-2000:]
            return self.session.value(query)

        wait_until(holds)

    def catch_up(self, publisher):
        mark = publisher.session.value("INSERT INTO public.marks VALUES (txid_current()) RETURNING mark")
        self.wait_until(f"SELECT count(*) FROM public.marks WHERE mark = {mark}")

    def contents(self, query):
        """Asserts that both schemas give the same rows, and some."""
        heap, strata = (
            digest(self.session, query.replace("@", f"on_{method}"), ordered=False) for method in METHODS
        )
        assert strata == heap and heap[0] > 0, query
        return heap


@pytest.fixture(scope="module")
def clusters():
    with running_cluster(SETTINGS) as first, running_cluster(SETTINGS) as second:
        yield first, second


@pytest.fixture
def new_node(clusters):
    """Makes databases in the two clusters by turns."""
    nodes = []
    with ExitStack() as stack:

        def create():
            cluster, name = clusters[len(nodes) % 2], f"node{len(nodes)}"
            cluster.create_database(name)
            session = stack.enter_context(cluster.connect(name))
            session.execute(
                f"CREATE SCHEMA on_heap; CREATE SCHEMA on_strata; CREATE TABLE marks (mark bigint); {NOISE}"
            )
            nodes.append(Node(cluster, session))
            return nodes[-1]

        yield create
        for node in nodes:
            node.session.execute(f"DROP SUBSCRIPTION IF EXISTS {node.session.info.dbname}")


@pytest.mark.parametrize("options", ["", ", binary = true"], ids=["text", "binary"])
def test_all_tables_reach_a_subscriber_and_its_own(new_node, options):
    nodes = publisher, middle, last = new_node(), new_node(), new_node()
    tables = ("items", "indexed", "whole")
    for node in nodes:
        node.on_both(
            ITEMS,
            "CREATE TABLE indexed (LIKE items); ALTER TABLE indexed ALTER note SET NOT NULL",
            "CREATE UNIQUE INDEX key ON indexed (note); ALTER TABLE indexed REPLICA IDENTITY USING INDEX key",
            "CREATE TABLE whole (LIKE items); ALTER TABLE whole REPLICA IDENTITY FULL",
        )
        node.session.execute("CREATE PUBLICATION changes FOR ALL TABLES")
    for table in tables:
        publisher.on_both(
            f"INSERT INTO {table} {ROWS.format(1, 1200)}", f"DELETE FROM {table} WHERE id % 97 = 0"
        )
    middle.subscribe(publisher, options)
    last.subscribe(middle, options)

    for table, length in zip(tables, (5_000_000, 2500, 100_000), strict=True):
        publisher.on_both(
            f"INSERT INTO {table} {ROWS.format(1201, 1500)}",
            f"COPY {table} (id, note) FROM PROGRAM 'seq 2001 2100 | sed s/.*/\\&,\\&/' (FORMAT csv)",
            f"UPDATE {table} SET note = noise({length}) WHERE id = 1",
            f"UPDATE {table} SET amount = NULL WHERE id % 100 = 1",
            f"UPDATE {table} SET id = -id, note = note || '!' WHERE id % 150 = 2",
            f"DELETE FROM {table} WHERE id % 170 = 3",
        )
    middle.catch_up(publisher)
    last.catch_up(middle)
    for table in tables:
        assert len({node.contents(f"TABLE @.{table}") for node in nodes}) == 1

    publisher.on_both("TRUNCATE items", "INSERT INTO items VALUES (1)")
    middle.catch_up(publisher)
    last.catch_up(middle)
    assert last.contents("TABLE @.items") == publisher.contents("TABLE @.items")


def test_row_filter_and_column_list(new_node, engine):
    publisher, subscriber = new_node(), new_node()
    for node in (publisher, subscriber):
        node.on_both(ITEMS, "CREATE TABLE whole (LIKE items); ALTER TABLE whole REPLICA IDENTITY FULL")
    publisher.on_both("ALTER TABLE items ADD secret text DEFAULT 'secret'")
    published = "on_{0}.items (id, amount, note) WHERE (id > 600), on_{0}.whole WHERE (amount > 3)"
    publisher.session.execute(f"""CREATE PUBLICATION changes FOR TABLE marks, {", ".join(map(published.format, METHODS))};
                                  ALTER DATABASE node0 SET strata.engine = {engine}""")
    for table in ("items", "whole"):
        publisher.on_both(
            f"INSERT INTO {table} {ROWS.format(1, 1200)}",
            f"UPDATE {table} SET note = noise(9000) WHERE id IN (7, 700)",
        )
    queries = f"SELECT {engine}_queries FROM strata.engine_status"
    before = publisher.session.value(queries)
    subscriber.subscribe(publisher)
    assert publisher.session.value(queries) > before

    for table in ("items", "whole"):
        publisher.on_both(
            f"INSERT INTO {table} {ROWS.format(-20, -1)} UNION {ROWS.format(1201, 1220)}",
            f"UPDATE {table} SET amount = 6 - amount WHERE id % 100 = 0",
            f"UPDATE {table} SET id = id + 5000 WHERE id = 8",
            f"UPDATE {table} SET id = -id WHERE id = 800",
            f"DELETE FROM {table} WHERE id % 110 = 0",
        )
    subscriber.catch_up(publisher)
    expected = "SELECT id, amount, note FROM @.items WHERE id > 600"
    assert subscriber.contents("TABLE @.items") == publisher.contents(expected)
    assert subscriber.contents("TABLE @.whole") == publisher.contents(
        "SELECT * FROM @.whole WHERE amount > 3"
    )

    # Heap would send this row without its long value.
    publisher.session.execute("UPDATE on_strata.items SET id = 7000 WHERE id = 7")
    subscriber.catch_up(publisher)
    assert subscriber.session.value("SELECT note = noise(9000) FROM on_strata.items WHERE id = 7000")


@pytest.mark.parametrize("via_root", [False, True])
def test_partitions(new_node, via_root):
    publisher, subscriber = new_node(), new_node()
    partitioned = f"""{ITEMS} PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF items FOR VALUES FROM (0) TO (1100);
                      CREATE TABLE high (note text, amount numeric, id int NOT NULL);
                      ALTER TABLE items ATTACH PARTITION high DEFAULT"""
    publisher.on_both(partitioned, "INSERT INTO items " + ROWS.format(1, 1500))
    subscriber.on_both(ITEMS if via_root else partitioned)
    publisher.session.execute(f"""CREATE PUBLICATION changes FOR TABLE marks, on_heap.items, on_strata.items
                                  WITH (publish_via_partition_root = {via_root})""")
    subscriber.subscribe(publisher)
    publisher.on_both(
        "COPY items (id) FROM PROGRAM 'seq -50 0'",
        "UPDATE items SET note = noise(70000) WHERE id IN (100, 1200)",
        "UPDATE items SET amount = 10 WHERE id % 50 = 0",
        "UPDATE items SET id = id + 5000 WHERE id % 100 = 0",
        "UPDATE items SET id = 100 WHERE id = 6200",
        "DELETE FROM items WHERE id % 70 = 1",
    )
    subscriber.catch_up(publisher)
    assert subscriber.contents("TABLE @.items") == publisher.contents("TABLE @.items")


def test_streamed_and_prepared_transactions(new_node):
    publisher, subscriber = new_node(), new_node()
    for node in (publisher, subscriber):
        node.on_both(ITEMS)
    publisher.session.execute("CREATE PUBLICATION changes FOR ALL TABLES")
    subscriber.subscribe(publisher, ", streaming = on, two_phase = true")
    subscriber.wait_until("SELECT subtwophasestate = 'e' FROM pg_subscription")

    streams = "SELECT stream_count FROM pg_stat_replication_slots WHERE slot_name = 'node1'"
    with publisher.cluster.connect("node0") as writer:
        writer.execute(f"BEGIN; INSERT INTO on_strata.items {ROWS.format(1, 3000)}")
        publisher.session.execute("INSERT INTO marks VALUES (0)")
        wait_until(lambda: publisher.session.value(streams))
        writer.execute("ROLLBACK")

    for first, ending in (
        (1, "COMMIT"),
        (10_001, "PREPARE TRANSACTION '@1'"),
        (20_001, "PREPARE TRANSACTION '@2'"),
    ):
        publisher.on_both(
            f"BEGIN; INSERT INTO items {ROWS.format(first, first + 1500)}",
            f"UPDATE items SET note = noise(200000) WHERE id IN ({first}, {first + 1})",
            f"SAVEPOINT point; UPDATE items SET note = noise(100000) WHERE id = {first + 2}",
            f"DELETE FROM items WHERE id BETWEEN {first} AND {first + 900}; ROLLBACK TO point",
            f"INSERT INTO items VALUES ({first}, 9) ON CONFLICT (id) DO UPDATE SET amount = excluded.amount",
            ending,
        )
    subscriber.wait_until("SELECT count(*) = 4 FROM pg_prepared_xacts")
    assert subscriber.contents("TABLE @.items") == publisher.contents("TABLE @.items")
    publisher.on_both("COMMIT PREPARED '@1'", "ROLLBACK PREPARED '@2'")
    subscriber.catch_up(publisher)
    assert subscriber.contents("TABLE @.items") == publisher.contents("TABLE @.items")


def test_the_manuals_analytic_replica_follows_pgbench(clusters):
    (publisher, subscriber), page = clusters, ROOT / "docs/replication.md"
    publish, subscribe = (example.sql for example in examples(page) if "analytics" in example.sql)
    (copy_definitions,) = re.findall(r"```sh\n(pg_dump.*?)```", page.read_text(), re.DOTALL)
    publisher.run("createdb", "shop")
    subscriber.create_database("shop")
    with publisher.connect("shop") as source, subscriber.connect("shop") as replica:
        publisher.run("pgbench", "--initialize", "--quiet", "shop")
        source.execute(publish)
        ends = [f"PUBLISHER={publisher.conninfo('shop')}", f"SUBSCRIBER={subscriber.conninfo('shop')}"]
        subscriber.run("env", *ends, "bash", "-o", "pipefail", "-c", copy_definitions)
        replica.execute(
            subscribe.replace("'host=publisher dbname=shop'", f"$${publisher.conninfo('shop')}$$")
        )
        try:
            publisher.run("pgbench", "--no-vacuum", "--client=2", "--transactions=600", "shop")
            wait_until(lambda: replica.value("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel"))
            publisher.run("pgbench", "--no-vacuum", "--client=2", "--transactions=600", "shop")
            wait_until(lambda: replica.value("SELECT count(*) FROM pgbench_history") == 2400)
        finally:
            replica.execute("DROP SUBSCRIPTION analytics")
        tables = replica.column("SELECT table_name::text FROM strata.tables")
        assert len(tables) == 4
        replica.set("strata.engine", "cpu")
        assert engine_ran(replica, "SELECT sum(abalance) FROM pgbench_accounts")
        for table in tables:
            assert digest(replica, f"TABLE {table}", ordered=False) == digest(
                source, f"TABLE {table}", ordered=False
            )
