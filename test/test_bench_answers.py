"""The benchmarks' answer check accepts only the differences that it should."""

from decimal import Decimal

from bench.answers import find_difference, same_as_published, same_in_duckdb, same_in_postgres


def test_back_ends_must_agree_on_scale_but_not_on_summation_order():
    assert not same_in_postgres(Decimal("1.50"), Decimal("1.5"))
    assert not same_in_postgres(None, 0)
    assert same_in_postgres(0.1 + 0.2, 0.3)
    assert not same_in_postgres(0.3001, 0.3)
    assert same_in_postgres(float("nan"), float("nan"))
    assert not same_in_postgres(float("nan"), 0.0)


def test_duckdb_may_differ_only_where_it_uses_floats_or_padding():
    assert same_in_duckdb(Decimal("0.33333333333333333333"), 1 / 3)
    assert not same_in_duckdb(Decimal("0.33333433333333333333"), 1 / 3)
    assert not same_in_duckdb(Decimal("10.01"), Decimal("10.02"))
    assert same_in_duckdb("AIR   ", "AIR")
    assert not same_in_duckdb(" AIR", "AIR")


def test_published_answers_are_rounded():
    assert same_as_published(Decimal("25.522005"), "25.52")
    assert not same_as_published(Decimal("25.532005"), "25.52")
    assert not same_as_published(1478494, "  1478493")


def test_only_tied_rows_may_change_places():
    rows = [("a", 9), ("b", 5), ("c", 5)]
    assert find_difference(rows, [("a", 9), ("c", 5), ("b", 5)], same_in_postgres, [1]) is None
    assert find_difference(rows, [("a", 9), ("c", 5), ("b", 5)], same_in_postgres).startswith("row 2")
    assert find_difference(rows, [("b", 5), ("c", 5), ("a", 9)], same_in_postgres, [1]).startswith("row 1")
    assert find_difference(rows, rows[:2], same_in_postgres) == "3 rows against 2"
