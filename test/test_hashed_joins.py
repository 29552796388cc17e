"""Equalities under which different bytes may be equal join by hashes, and give heap's rows."""

import pytest
from plan_probes import lookups_if_answered

ROWS = 600
SETUP = f"""
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE items_heap AS
SELECT n AS id, jsonb_build_object('k', nullif(n / 2, 7) * (ARRAY[1, 1.0])[n % 2 + 1]) AS document,
    ARRAY[nullif(n / 2, 7) * (ARRAY[1, 1.0])[n % 2 + 1]] AS list,
    nullif(n / 2, 7) * (ARRAY[interval '1 day', '24 hours'])[n % 2 + 1] AS span,
    ((ARRAY['name ', 'NAME '])[n % 2 + 1] || nullif(n / 2, 7)) COLLATE any_case AS name
FROM generate_series(1, {ROWS}) n;
CREATE TABLE items_strata USING strata AS TABLE items_heap;
ANALYZE;
"""
SHAPES = [
    "SELECT a.id, b.id FROM {t} a JOIN {t} b ON a.{key} = b.{key}",
    "SELECT a.id, b.id FROM {t} a FULL JOIN {t} b ON a.{key} = b.{key} AND a.id < b.id",
    "SELECT id FROM {t} a WHERE {key} IN (SELECT {key} FROM {t} WHERE id % 4 = 1)",
    "SELECT id, EXISTS (SELECT FROM {t} b WHERE b.{key} = a.{key} AND b.id > a.id) FROM {t} a",
    "SELECT id, (SELECT sum(b.id) FROM {t} b WHERE a.{key} = b.{key}) FROM {t} a",
]


@pytest.fixture(scope="module")
def twins(module_db):
    module_db.execute(SETUP)
    return module_db


@pytest.mark.parametrize("key", ["document", "list", "span", "name"])
def test_only_pairs_with_equal_hashes_are_compared(twins, engine, key):
    twins.execute(f"SET strata.engine = {engine}; SET strata.fallback = off; SET strata.compile = off")
    for shape in SHAPES:
        ours, heaps = (shape.format(t=f"items_{am}", key=key) + " ORDER BY 1" for am in ("strata", "heap"))
        assert lookups_if_answered(twins, ours) <= 10 * ROWS, ours
        assert sorted(twins.rows(ours), key=repr) == sorted(twins.rows(heaps), key=repr), ours
