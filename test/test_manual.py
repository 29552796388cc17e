"""Each page's SQL examples run in order, in one psql session on a new cluster. Links and paths lead somewhere."""

import re

import pytest
from manual import PAGES, examples

from scripts.pgcluster import ROOT

SEPARATOR = "-- end of an example --"


def trimmed_lines(text):
    return [line.rstrip() for line in text.rstrip().splitlines()]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_examples_run(new_cluster, page):
    runnable = [example for example in examples(page) if not example.note]
    script = "".join(f"{example.sql}\\echo '{SEPARATOR}'\n" for example in runnable)
    cluster = new_cluster()
    cluster.run("createdb", "manual")
    if "CREATE EXTENSION strata" not in script:
        script = "CREATE EXTENSION strata;\n" + script
    *outputs, _ = cluster.run("psql", "-Xq", "-vON_ERROR_STOP=1", "manual", stdin=script).split(SEPARATOR)
    for example, output in zip(runnable, outputs, strict=True):
        if example.output:
            expected = trimmed_lines(example.output)
            assert trimmed_lines(output)[-len(expected) :] == expected


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_named_sources_exist(page):
    named = r"(?:`(\w+)` in )?`((?:src|cuda|common|pg|engine)/[a-z_/.]*)`"
    for name, path in re.findall(named, page.read_text()):
        source = ROOT / path if path.startswith(("src", "cuda")) else ROOT / "src" / path
        assert source.exists(), path
        assert not name or source.is_dir() or re.search(rf"\b{name}\b", source.read_text()), (
            f"{name} in {path}"
        )
