"""Runs the scripts of test/decoding/, and reads what a slot decodes."""

import itertools
import re

from scripts.pgcluster import ROOT

SCRIPTS = sorted((ROOT / "test/decoding").glob("*.sql"))
# So little memory makes decoding spill or stream every transaction with a long value or many rows.
LOGICAL = {"wal_level": "logical", "logical_decoding_work_mem": "64kB"}
PLUGIN_OPTIONS = {
    "test_decoding": ["include-xids", "0", "skip-empty-xacts", "1", "only-local", "1"],
    "wal2json": ["format-version", "2", "include-transaction", "0", "include-pk", "1", "filter-origins", "1"],
}
# Text of the given length that does not compress.
NOISE = """CREATE OR REPLACE FUNCTION public.noise(length int) RETURNS text LANGUAGE sql
           RETURN (SELECT left(string_agg(md5(n::text), ''), length) FROM generate_series(0, length / 32) n)"""
TABLE_AND_ACTION = re.compile(r'table \S+ \w+:|\{"action":"\w","schema":"\w+","table":"\w+"|')


def run_script(cluster, script, method, schema):
    setup = f"""DROP SCHEMA IF EXISTS {schema} CASCADE; CREATE SCHEMA {schema}; {NOISE};
                SET search_path = {schema}, public; SET default_table_access_method = {method}"""
    options = ["-Xq", "-vON_ERROR_STOP=1", f"-vfile={cluster.folder}/rows"]
    cluster.run("psql", *options, "-c", "SET client_min_messages = warning", "-c", setup, "-f", script)


def create_slot(session, plugin="test_decoding"):
    """The slot takes the plugin's name, and decodes a transaction when it is prepared."""
    session.execute("SELECT pg_create_logical_replication_slot(%s, %s, false, true)", (plugin, plugin))


def take_changes(session, plugin="test_decoding", peek=False):
    """In their order, except that neighbours of one table and action are sorted: a scan's order is free."""
    query = f"SELECT data FROM pg_logical_slot_{'peek' if peek else 'get'}_changes(%s, NULL, NULL, VARIADIC %s::text[])"
    lines = session.column(query, (plugin, PLUGIN_OPTIONS[plugin]))
    runs = itertools.groupby(lines, lambda line: TABLE_AND_ACTION.match(line)[0] or line)
    return [line for _, run in runs for line in sorted(run)]


def assert_same_changes(actual, expected):
    """Shows only the start of the first pair that differs, since a line may hold megabytes."""
    assert expected
    for number, lines in enumerate(itertools.zip_longest(actual, expected, fillvalue="")):
        if lines[0] != lines[1]:
            shown = (re.sub(r"(\w{20})\w{20,}", r"\1...", line)[:500] for line in lines)
            raise AssertionError("change {} is\n{}\nand not\n{}".format(number, *shown))
