"""Seeded concurrent work on a strata table and its heap twin. Every transaction changes both alike."""

import random
import threading
from contextlib import contextmanager, suppress

import psycopg
from psycopg import errors

KEYS = 30_000
SCHEMA = f"""
    CREATE TABLE numbers USING strata AS SELECT generate_series(0, {KEYS + 2500}) AS n;
    CREATE TABLE twin (id int PRIMARY KEY, kind int, amount numeric(12, 2), note text);
    CREATE INDEX ON twin (kind);
    CREATE TABLE items (LIKE twin INCLUDING ALL) USING strata;
    ALTER TABLE items CLUSTER ON items_pkey;
    SELECT strata.set_order('items', '{{kind,id}}')"""
NEW_ROW = "n, n % 13, n * 0.25, repeat('row ' || n, CASE WHEN n % 4999 = 0 THEN 30000 WHEN n % 997 = 0 THEN 2000 ELSE n % 3 END)"
ALL_ROWS = "SELECT count(*), sum(hashtext(t::text)) FROM {} t"
GROUPS = "SELECT kind, count(*), sum(id), sum(amount), count(note) FROM {} GROUP BY kind ORDER BY kind"
EXPECTED_FAILURES = (
    errors.SerializationFailure,
    errors.DeadlockDetected,
    errors.LockNotAvailable,
    errors.UniqueViolation,
)


def assert_same(session, query, **settings):
    with session.transaction(force_rollback=True):
        for name, value in settings.items():
            session.execute(f"SET LOCAL {name.replace('strata_', 'strata.')} = {value}")
        actual, expected = session.rows(query.format("items")), session.rows(query.format("twin"))
        assert actual == expected, f"{query} at {session.info.host}: {actual} is not {expected}"


def assert_twins_agree(session, engine="cpu"):
    """Reads by scan, through the engine and by index. The caller provides one snapshot, or quiet."""
    assert_same(session, ALL_ROWS, strata_engine="off")
    assert_same(session, GROUPS, strata_engine=engine, strata_fallback="off")
    by_index = ALL_ROWS + " WHERE kind = 5 OR id BETWEEN 2000 AND 3000"
    assert_same(session, by_index, strata_engine="off", enable_seqscan="off")


class Writer:
    """Changes the leading table first. Its row locks then decide the same change for the follower."""

    def __init__(self, session, rng, leader, follower):
        self.session, self.rng, self.leader, self.follower = session, rng, leader, follower

    def keys(self):
        size = self.rng.choice([1, 1, 1, 3, 20, 300, 2500])
        first = self.rng.randrange(self.rng.choice([40, KEYS]))
        return first, first + size - 1

    def lead(self, statement):
        return sorted(self.session.rows(statement.replace("@", self.leader) + " RETURNING id, t::text"))

    def follow(self, statement, changed):
        ids = f"'{{{','.join(str(row[0]) for row in changed)}}}'::int[]"
        statement = statement.replace("@", self.follower).replace("$ids", ids)
        assert sorted(self.session.rows(statement + " RETURNING id, t::text")) == changed

    def change(self, statement, old_id="id"):
        changed = self.lead(statement + " WHERE id BETWEEN {} AND {} AND kind <> 12".format(*self.keys()))
        self.follow(statement + f" WHERE id = ANY (ARRAY(SELECT {old_id} FROM unnest($ids) id))", changed)

    def update(self):
        self.change("UPDATE @ t SET amount = amount + 1, kind = (kind + 1) % 12, note = nullif(note, '')")

    def rekey(self):
        self.change("UPDATE @ t SET id = id # 16384", "id # 16384")

    def delete(self):
        self.change("DELETE FROM @ t")

    def update_in_the_engine(self):
        with self.engine():
            self.update()

    def delete_in_the_engine(self):
        with self.engine():
            self.delete()

    def merge(self):
        """It marks the leader's rows with a note, by which the follower finds the same."""
        mark = f"merged {self.rng.getrandbits(64)}"
        first, last = self.keys()
        with self.engine():
            self.session.execute(f"""
                MERGE INTO {self.leader} t USING (SELECT * FROM numbers WHERE n BETWEEN {first} AND {last}) s ON id = n
                WHEN MATCHED THEN UPDATE SET amount = amount - 1, note = '{mark}'""")
        changed = sorted(self.session.rows(f"SELECT id, t::text FROM {self.leader} t WHERE note = '{mark}'"))
        self.follow(f"UPDATE @ t SET amount = amount - 1, note = '{mark}' WHERE id = ANY ($ids)", changed)

    def insert_segment(self):
        first = self.rng.randrange(KEYS)
        insert = f"""INSERT INTO {{}} SELECT n, n % 13, n * 0.25, 'new' FROM numbers
                     WHERE n BETWEEN {first} AND {first + 2500} AND n <> ALL ('{{{{{{}}}}}}'::int[])"""
        taken = self.session.column(f"SELECT id FROM twin WHERE id BETWEEN {first} AND {first + 2500}")
        with self.engine():
            for table in (self.leader, self.follower):
                self.session.execute(insert.format(table, ",".join(map(str, taken))))

    @contextmanager
    def engine(self):
        """After an error, the rollback undoes the setting."""
        self.session.execute("SET LOCAL strata.engine = cpu")
        yield
        self.session.execute("SET LOCAL strata.engine = auto")

    def upsert(self):
        action = self.rng.choice(["NOTHING", "UPDATE SET amount = t.amount + excluded.amount"])
        insert = f"INSERT INTO @ AS t SELECT {NEW_ROW} FROM {{}} n ON CONFLICT (id) DO {action}"
        changed = self.lead(insert.format("generate_series({}, {})".format(*self.keys())))
        self.follow(insert.format("unnest($ids)"), changed)

    def copy(self):
        keys = "SELECT generate_series({}, {}) EXCEPT SELECT id FROM twin".format(*self.keys())
        rows = self.session.rows(f"SELECT {NEW_ROW} FROM ({keys}) s (n) ORDER BY n")
        for table in (self.leader, self.follower):
            with self.session.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def lock(self):
        mode = self.rng.choice(["KEY SHARE", "SHARE", "NO KEY UPDATE", "UPDATE"])
        wait = self.rng.choice(["", "SKIP LOCKED"])
        query = "SELECT FROM {} WHERE id BETWEEN {} AND {} FOR {} {}"
        self.session.execute(query.format(self.leader, *self.keys(), mode, wait))

    def savepoint(self):
        with (
            suppress(errors.UniqueViolation),
            self.session.transaction(force_rollback=self.rng.random() < 0.5),
        ):
            self.step()
            self.step()

    def step(self):
        steps = (
            [self.update] * 3
            + [self.copy] * 3
            + [self.upsert, self.delete, self.rekey, self.lock, self.savepoint]
            + [self.update_in_the_engine, self.delete_in_the_engine, self.merge, self.insert_segment]
        )
        self.rng.choice(steps)()

    def transact(self):
        level = self.rng.choice(["READ COMMITTED"] * 3 + ["REPEATABLE READ", "SERIALIZABLE"])
        with self.session.transaction(force_rollback=self.rng.random() < 0.15):
            self.session.execute(f"SET TRANSACTION ISOLATION LEVEL {level}")
            self.session.execute(f"SET LOCAL synchronous_commit = {self.rng.choice(['on', 'off'])}")
            for _ in range(self.rng.randint(1, 3)):
                self.step()


def read(session, rng):
    with session.transaction():
        session.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        for _ in range(rng.randint(1, 2)):
            assert_twins_agree(session)
    session.execute("SELECT pg_sleep(0.05)")


def maintain(session, rng):
    rare = ["VACUUM FULL items", "CLUSTER items", "VACUUM (FREEZE, ANALYZE) items, twin"]
    session.execute(rng.choice(rare) if rng.random() < 0.15 else "VACUUM items")
    session.execute("SELECT pg_sleep(0.05)")


def reorganize(session, rng):
    session.execute("CALL strata.reorganize('items')")
    session.execute("SELECT pg_sleep(0.3)")


class Workload:
    """While entered, runs three writers, a reader, VACUUM and strata.reorganize, and a reader on the standby."""

    def __init__(self, cluster, seed, standby):
        tables = ("twin", "items") if seed % 4 == 3 else ("items", "twin")

        def write(session, rng):
            Writer(session, rng, *tables).transact()

        roles = [(cluster, work) for work in (write, write, write, read, maintain, reorganize)]
        roles.append((standby, read))
        self.threads = [
            threading.Thread(target=self._repeat, args=(*role, random.Random(f"{seed} {number}")))
            for number, role in enumerate(roles)
        ]
        self.standby = standby
        self.stopping = False
        self.crashing = False
        self.failures = []
        self.finished = dict.fromkeys(["write", "read", "maintain", "reorganize", "standby"], 0)

    def _use_session(self, cluster, work, rng):
        """A conflict with recovery may end a standby's session, even while that is starting."""
        role = "standby" if cluster is self.standby else work.__name__
        try:
            session = cluster.connect()
        except psycopg.OperationalError as error:
            if role == "standby" and "conflict with recovery" in str(error):
                return
            raise
        with session:
            while not self.stopping and not session.closed:
                try:
                    work(session, rng)
                    self.finished[role] += 1
                except psycopg.Error as error:
                    if not isinstance(error, EXPECTED_FAILURES) and not (
                        role == "standby" and session.closed
                    ):
                        raise

    def _repeat(self, cluster, work, rng):
        try:
            while not self.stopping:
                self._use_session(cluster, work, rng)
        except Exception as error:
            lost_server = isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
            if not (self.crashing and lost_server):
                self.failures.append(error)

    def __enter__(self):
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self.stopping = True
        for thread in self.threads:
            thread.join()
        if self.failures:
            raise self.failures[0]
