"""Expressions over more values than a lookup is preferred for, so that the engine's own operators run."""

import psycopg
import pytest
from differential.catalog import CATALOG
from differential.dice import Dice
from differential.expressions import Scope
from differential.grammar import GRAMMAR
from differential.syntax import Node
from plan_probes import lookups_if_answered

COLUMNS = {
    "id": "int", "k": "int", "n": "numeric", "f": "float8", "t": "text", "u": "text", "j": "jsonb", "ts": "_text",
    "ks": "_int4", "ip": "inet", "span": "interval", "at": "timestamp", "b": "bool", "big": "bigint",
}  # fmt: skip
# `repeated` has dictionaries. `distinct_rows` is read as bytes, and its queries keep a tenth.
SETUP = """
SELECT setseed(0.25);
CREATE FUNCTION letters(most int) RETURNS text LANGUAGE sql VOLATILE RETURN coalesce((
    SELECT string_agg((ARRAY['a','a','b','b','c','d','o','1','2',' ','A','B','ä','Ä','日','-','😀'])[1 + floor(random() * 17)], '')
    FROM generate_series(1, floor(random() * most)::int)), '');
CREATE TABLE made AS
SELECT id, nullif(id * 7 % 5003 - 2000, 3) AS k, nullif(round((id - 3000) / 7.0, id % 5), 0) AS n,
    nullif((id - 3000) / 4096.0, 1)::float8 AS f, CASE WHEN id % 53 > 0 THEN letters(16 + id % 2) END AS t, letters(4 + id % 2) AS u,
    CASE id % 11 WHEN 0 THEN NULL WHEN 1 THEN to_jsonb(letters(4 + id % 2)) WHEN 2 THEN jsonb_build_array('a', id, NULL, letters(3 + id % 2))
        WHEN 3 THEN jsonb_build_object('a', NULL, 'bb', id, '0', id % 2 = 0)
        WHEN 4 THEN (SELECT jsonb_object_agg(repeat('a', i % 3) || i, id) FROM generate_series(1, 70) i) || '{"a": 7, "b": "a"}'
        ELSE jsonb_build_object('a', id / 4.0::float8, 'b', letters(3 + id % 2), 'bb', jsonb_build_object('b', id, 'a', ARRAY['a', 'x'])) END AS j,
    CASE id % 9 WHEN 0 THEN NULL WHEN 1 THEN '{}' WHEN 2 THEN ('[0:1]={a,' || id || '}')::text[]
        WHEN 3 THEN ARRAY[['a', id::text], [NULL, 'b']] ELSE ARRAY[letters(4 + id % 2), nullif(id % 3, 0)::text, id::text] END AS ts,
    CASE WHEN id % 7 > 0 THEN ARRAY[id % 5, nullif(id % 4, 0), id] END AS ks,
    CASE WHEN id % 5 > 0 THEN set_masklen(inet '10.0.0.0' + id * 13, 8 + id % 25) WHEN id % 2 = 0 THEN inet '2001:db8::' + id END AS ip,
    CASE WHEN id % 13 > 0 THEN make_interval(months => id % 5 - 2, days => id % 41 - 9, secs => id * 60.5 - 9999) END AS span,
    timestamp '2024-01-31' + id * interval '97 min' AS at, nullif(id % 3, 0) = 1 AS b, id::int8 * 4294967311 AS big
FROM generate_series(1, 90000) id;
CREATE TABLE repeated_heap AS SELECT m.* FROM made m, generate_series(1, 2) WHERE id <= 7000;
CREATE TABLE distinct_rows_heap AS TABLE made;
CREATE TABLE repeated_strata USING strata AS TABLE repeated_heap;
CREATE TABLE distinct_rows_strata USING strata AS TABLE made;
CREATE TABLE odd_heap AS SELECT * FROM made WHERE id <= 7000;
UPDATE odd_heap SET t = 'ΑΣ ß 𐐀', j = '{"a": 1e40, "b": [1]}', n = 'NaN', f = 'Infinity', at = '9999-01-01' WHERE id = 77;
UPDATE odd_heap SET n = (ARRAY['Infinity', '-Infinity', 1 / 3.0, 1e17]::numeric[])[id - 77] WHERE id BETWEEN 78 AND 81;
CREATE TABLE odd_strata USING strata AS TABLE odd_heap;
ANALYZE;
"""
SOURCES = {"repeated": "repeated_{}", "distinct_rows": "distinct_rows_{} WHERE id % 10 = 0", "odd": "odd_{}"}
NATIVE = [
    'lower(t COLLATE "C.utf8") || \'/\' || upper(u COLLATE "C.utf8")',
    "replace(t, 'ab', 'äää') || translate(t, 'a日', 'ö') || reverse(t)",
    "lpad(t, k % 20, u) || rpad(t, 7) || repeat(u, k % 3)",
    "btrim(t, 'aä') || split_part(t, 'a', -2) || left(t, k % 5) || right(t, k % 5)",
    "concat(t, k, n)",
    "n::text::numeric + k::text::int",
    "t COLLATE \"C.utf8\" ILIKE '%ä_%'",
    "t ~ '^(a|b)+[^c]*日' OR t ~* 'äb$'",
    "substring(t FROM '([a-c]+?)(1|2)') || (regexp_match(t, '(a)|(b(c)?)'))[3]",
    r"regexp_replace(t, '(a*)(b|)', '<\2\1>', 'g')",
    "regexp_count(t, 'a*')",
    "j ->> 'b'",
    "j #>> '{bb,a,-1}'",
    "(j ->> 'a')::numeric",
    "jsonb_typeof(j -> 'bb')",
    'j ? \'a\' OR j @> \'{"bb": {"a": ["x"]}}\'',
    "ts[1] || ts[k % 4]",
    "u = ANY (ts) OR ts @> '{a}' OR ks && '{3,9}'",
    "cardinality(ts) + ks[2] + array_length(ts, 2)",
    "ip << '10.0.0.0/16' OR ip > '10.0.200.0/24'",
    "at + span * 2",
    "span > at - '2024-03-01'",
]
# One row, or a few, that the engine's own operators cannot do.
WITH_ODD_ROWS = [
    'upper(t COLLATE "und-x-icu")',
    'lower(t COLLATE "und-x-icu")',
    "j ->> 'b'",
    "(j ->> 'a')::numeric > 5",
    "n * 2 + k",
    "n * 1e3 > 1e19",
    "sign(n) + width_bucket(nullif(n, 'NaN'), 0, 9, 3)",
    "exp(f)",
    "at AT TIME ZONE 'America/New_York'",
]


@pytest.fixture(scope="module")
def twins(module_db):
    for statement in (*CATALOG[1:], SETUP):
        module_db.execute(statement)
    return module_db


@pytest.fixture
def session(twins):
    twins.execute(
        "RESET ALL; SET strata.engine = cpu; SET strata.fallback = off; SET fuzz.mask = 1; SET jit = off"
    )
    return twins


def as_keys(expression, source):
    return f"SELECT id, {expression} FROM {source} GROUP BY 1, 2"


def digest(session, query):
    """Of the rows, or else the SQLSTATE. The whole-row reference keeps this part in PostgreSQL."""
    try:
        return session.value(f"SELECT sum(hashtextextended(r::text, 0)) FROM ({query}) r")
    except psycopg.Error as error:
        return error.sqlstate


def compare(session, expression, source):
    """Returns the lookups that the first run took, or None if PostgreSQL's own plan ran."""
    ours, heaps = (as_keys(expression, SOURCES[source].format(am)) for am in ("strata", "heap"))
    wanted = digest(session, heaps)
    count = lookups_if_answered(session, ours) if not isinstance(wanted, str) else None
    assert digest(session, ours) == wanted, expression
    return count


@pytest.mark.parametrize("source", ["repeated", "distinct_rows"])
def test_what_is_native_asks_postgres_nothing(session, engine, source):
    session.execute(f"SET strata.engine = {engine}")
    for expression in NATIVE:
        assert compare(session, expression, source) == 0, expression


def test_strings_that_differ_in_size_and_zeros_hash_apart(session):
    with session.transaction(force_rollback=True):
        session.execute("""CREATE TABLE zeros USING strata AS
            SELECT int4send(n) AS b FROM generate_series(1, 16384) n;
            INSERT INTO zeros SELECT substr(int8send(n::bigint << 56), 1, size)
            FROM generate_series(0, 127) n, generate_series(1, 8) size""")
        query = "SELECT md5(b), count(*) FROM zeros GROUP BY 1 ORDER BY 1"
        assert lookups_if_answered(session, query)
        ours = session.rows(query)
        session.set("strata.engine", "off")
        assert ours == session.rows(query)


@pytest.mark.parametrize("expression", WITH_ODD_ROWS)
def test_an_odd_value_costs_its_own_row(session, expression):
    assert 0 < compare(session, expression, "odd") <= 5


def expansions(rules, seed):
    scope = Scope(Dice(seed), [Node(name, type=type_) for name, type_ in COLUMNS.items()], 0)
    return [str(scope.expand(rule, type_, 0)) for type_, rule in rules]


@pytest.mark.parametrize("source", SOURCES)
def test_each_rule_of_the_fuzzer(session, source):
    session.execute("SET strata.fallback = on")
    rules = sorted({(type_, rule) for type_, own in GRAMMAR.items() for rule in own})
    counts = [compare(session, expression, source) for expression in expansions(rules, source)]
    assert sum(count is not None for count in counts) > len(rules) * 0.6


@pytest.mark.parametrize("seed", range(2))
def test_generated_patterns(session, seed):
    session.execute("SET strata.fallback = on")
    rules = [(type_, rule) for type_, own in GRAMMAR.items() for rule in own if "<pattern>" in rule] * 8
    counts = [compare(session, expression, "odd") for expression in expansions(rules, seed)]
    assert sum(count in (0, 1) for count in counts) > len(rules) / 3


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(
    "query",
    [
        'SELECT k % 7, min(t), max(t COLLATE "C.utf8"), max(ip), min(ts) FROM {} GROUP BY 1',
        'SELECT k % 7, min(u || t COLLATE "und-x-icu") FROM {} GROUP BY 1',
        "SELECT b, sum(n), avg(n), trim_scale(min(k / 3.0)), trim_scale(max(n)), count(DISTINCT n), sum(span), avg(span) FROM {} GROUP BY 1",
        "SELECT justify_interval(span), j -> 'b', count(*) FROM {} GROUP BY span, 2",
        'SELECT id, rank() OVER (ORDER BY t COLLATE "C.utf8" DESC, n), rank() OVER (ORDER BY j, ip) FROM {}',
        "SELECT tag, place, count(*) FROM (SELECT ts FROM {}) s, unnest(ts) WITH ORDINALITY u(tag, place) GROUP BY 1, 2",
        "SELECT k % 99, total(k), bit_xor(id::bit(20)), (array_agg(t ORDER BY id))[2], json_agg(u ORDER BY id)::text FROM {} GROUP BY 1",
        "SELECT k % 9, round(corr(id, k)::numeric, 9), round(regr_slope(k, id)::numeric, 9), regr_count(n, k) FROM {} GROUP BY 1",
        "SELECT count(*), avg(gap), max(gap) FROM (SELECT at - lag(at) OVER (PARTITION BY k % 9 ORDER BY id) AS gap FROM {}) s WHERE gap > '1 day'",
    ],
)
def test_grouping_and_order(session, engine, source, query):
    session.execute(f"SET strata.engine = {engine}")
    ours, heaps = (query.format(SOURCES[source].format(am)) for am in ("strata", "heap"))
    assert digest(session, ours) == session.value(
        f"SELECT sum(hashtextextended(r::text, 0)) FROM ({heaps}) r"
    )
    assert session.explain(ours).startswith("Custom Scan (StrataQuery)")


@pytest.mark.parametrize("keys", ["k % 99", "ROLLUP (k % 9, b)"])
def test_an_element_of_array_agg_needs_no_array(session, engine, keys):
    session.execute(f"SET strata.engine = {engine}")
    query = f"""SELECT (array_agg(t ORDER BY id DESC))[1] AS a, (array_agg(at ORDER BY id))[60] AS b, count(*) AS c,
        (array_agg(t ORDER BY id) FILTER (WHERE id % 50 = 0))[2] AS d, (array_agg(DISTINCT k))[3] AS e
        FROM {{}} GROUP BY {keys}"""
    query = f"SELECT a, b, c, d, e, count(*) FROM ({query}) firsts GROUP BY 1, 2, 3, 4, 5"
    ours, heaps = (query.format(SOURCES["repeated"].format(am)) for am in ("strata", "heap"))
    assert lookups_if_answered(session, ours) == 0
    assert sorted(session.rows(ours), key=repr) == sorted(session.rows(heaps), key=repr)


def test_a_pattern_too_large_for_an_automaton_goes_to_postgres(session):
    assert compare(session, "t ~ '[ab]*a[ab]{30}'", "repeated") > 5000
    assert compare(session, "t || 'b' ~ '[ab]*a[ab]{30}'", "repeated") > 5000  # the refusal is remembered
