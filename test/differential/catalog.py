"""The types and functions that every schema has. The engine cannot see into PL/pgSQL."""

READER = "fuzz_reader"


def function(signature: str, volatility: str, body: str) -> str:
    return f"CREATE FUNCTION {signature} LANGUAGE plpgsql {volatility} PARALLEL SAFE AS $$BEGIN {body}; END$$"


CATALOG = [
    f"DO $$BEGIN CREATE ROLE {READER}; EXCEPTION WHEN duplicate_object THEN END$$",
    "CREATE TYPE mood AS ENUM ('sad', 'glad', 'wild')",
    "ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad'",
    "CREATE DOMAIN zone AS text",
    "CREATE TEXT SEARCH CONFIGURATION words (COPY = simple)",
    function("opaque(x anyelement) RETURNS anyelement", "IMMUTABLE", "RETURN x"),
    function("steady(x anyelement) RETURNS anyelement", "STABLE", "RETURN x"),
    function(
        "either(x anycompatible, y anycompatible) RETURNS anycompatible", "IMMUTABLE", "RETURN coalesce(x, y)"
    ),
    function("tuned(x int) RETURNS int", "STABLE", "RETURN x # current_setting('fuzz.mask')::int"),
    function("refuse(x anyelement) RETURNS anyelement", "STABLE", "RAISE 'reached'"),
    function(
        "add_square(total bigint, x int) RETURNS bigint",
        "IMMUTABLE",
        "RETURN total + coalesce(x % 999, 1) ^ 2",
    ),
    "CREATE AGGREGATE total(int) (SFUNC = add_square, STYPE = bigint, INITCOND = 7)",
    # These two do nothing on the side of heap. A type may have no order.
    "CREATE PROCEDURE set_order(relation regclass, columns text[], method text) LANGUAGE plpgsql AS $$BEGIN "
    "PERFORM strata.set_order(relation, columns) WHERE method = 'strata'; "
    "EXCEPTION WHEN undefined_function THEN END$$",
    "CREATE PROCEDURE reorganize(relation regclass, method text) LANGUAGE plpgsql AS $$BEGIN "
    "IF method = 'strata' THEN CALL strata.reorganize(relation); END IF; END$$",
    # The warning gives a leak away even where the error is caught.
    function(
        "inspect(x int) RETURNS int",
        "IMMUTABLE COST 0.01",
        "IF x = 0 THEN RAISE WARNING 'saw a hidden row'; RAISE 'hidden'; END IF; RETURN x",
    ),
]
