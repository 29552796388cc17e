"""The benchmarks' search for tied rows excuses every order and choice that a query allows, and no other."""

import sqlite3
from itertools import product

import pytest

from bench.answers import find_difference, same_in_postgres
from bench.ties import Ties

# A value and its sort key, which the queries do not return.
TABLE = [("a", 1), ("c", 2), (None, 2), ("d", 3), ("b", 3), ("b", 3), ("e", 4)]


def ties_of(query):
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (value, key)")
    connection.executemany("INSERT INTO t VALUES (?, ?)", TABLE)
    return Ties(query, lambda text: connection.execute(text).fetchall())


def accepted(ties, right_answer):
    """Of all the answers of that length."""
    expected = ties.settle([(value,) for value in right_answer])
    return {
        values
        for values in product([*"abcde", None], repeat=len(right_answer))
        if not find_difference(ties.settle([(value,) for value in values]), expected, same_in_postgres)
    }


def test_tied_rows_change_places_and_a_limit_keeps_any_of_them():
    ties = ties_of("SELECT value FROM t ORDER BY key\nLIMIT 5 ;\n")
    middles = [("c", None), (None, "c")]
    ends = [("b", "b"), ("b", "d"), ("d", "b")]
    assert accepted(ties, ["a", "c", None, "d", "b"]) == {("a", *m, *e) for m in middles for e in ends}


def test_a_total_order_excuses_nothing():
    ties = ties_of("SELECT value FROM t ORDER BY key DESC, value LIMIT 3")
    assert accepted(ties, "ebb") == {("e", "b", "b")}


@pytest.mark.parametrize("source", ["t", "(SELECT * FROM t WHERE value <> ')' ORDER BY abs(key) LIMIT 7)"])
def test_without_order_by_all_rows_are_tied(source):
    ties = ties_of(f"SELECT value FROM {source} WHERE value IN ('a', 'c');")
    assert accepted(ties, "ac") == {("a", "c"), ("c", "a")}


def test_nothing_is_excused_if_the_search_fails():
    assert accepted(Ties("SELECT value FROM t", lambda text: []), "ac") == {("a", "c")}
