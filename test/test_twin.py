"""The same random concurrent work on a strata table and a heap twin, with crashes and a standby.

STRATA_TWIN_SEED and STRATA_TWIN_ROUNDS make a different or a longer run.
"""

import os

from twin_workload import KEYS, NEW_ROW, SCHEMA, Workload, assert_twins_agree

from scripts.pgcluster import wait_until

SEED = int(os.environ.get("STRATA_TWIN_SEED", "0"))
ROUNDS = int(os.environ.get("STRATA_TWIN_ROUNDS", "4"))
CRASH_DURING = ["COPY items%", "UPDATE items%", "VACUUM%", "CALL%"]
ENOUGH = {"write": 80, "read": 4, "maintain": 4, "reorganize": 1, "standby": 4}
SETTINGS = {
    "autovacuum": "on",
    "shared_buffers": "4MB",
    "deadlock_timeout": "30ms",
    "wal_keep_size": "1GB",
    "max_standby_streaming_delay": "50ms",
    "wal_retrieve_retry_interval": "100ms",
}


def crash_during(cluster, workload, statement):
    running = "SELECT count(*) FROM pg_stat_activity WHERE state = 'active' AND query LIKE %s"
    with cluster.connect() as session:
        wait_until(lambda: workload.failures or session.value(running, (statement,)))
    workload.crashing = True
    cluster.crash()


def run_round(primary, standby, seed):
    with Workload(primary, seed, standby) as workload:
        done = workload.finished
        wait_until(lambda: workload.failures or all(done[role] >= ENOUGH[role] for role in done), timeout=300)
        crash_during(primary, workload, CRASH_DURING[seed % len(CRASH_DURING)])
    primary.start()
    with primary.connect() as session:
        assert_twins_agree(session)
        session.execute("VACUUM items")
        assert_twins_agree(session)
        session.execute("CHECKPOINT")


def test_twins_agree_through_crashes(new_cluster):
    primary = new_cluster(SETTINGS)
    with primary.connect() as session:
        session.execute(SCHEMA)
        session.execute(f"INSERT INTO twin SELECT {NEW_ROW} FROM generate_series(0, {KEYS // 2}) n")
        session.execute("INSERT INTO items TABLE twin")
    # A standby keeps the exclusive locks of a crashed primary until that is back.
    standby = new_cluster({"lock_timeout": "1s"}, standby_of=primary)
    for seed in range(SEED, SEED + ROUNDS):
        run_round(primary, standby, seed)
    standby.catch_up(primary)
    standby.promote()
    with standby.connect() as session:
        assert_twins_agree(session)
        session.execute("VACUUM items")
        assert_twins_agree(session)
    assert "terminated by signal" not in primary.log() + standby.log()
