"""Checks the layout of the C sources: which folder may include which, their sizes, and their names."""

import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MOST_MODULES = 20
POSTGRESQL = "PostgreSQL"


def under(parent: str, names: str) -> list[str]:
    return [f"src/{parent}/{name}" for name in names.split()]


# In each line, a folder may include only itself and those to its left.
COMMON = under("common", "plane format rules program protocol")
EXTENSION = [
    *COMMON,
    POSTGRESQL,
    *under("pg/table", "page column mvcc segment row scan write vacuum order am"),
    *under("pg/planner", "base emit expr aggregate tree native rewrite lower paths"),
    *under("pg/executor", "client values nodes functions"),
    *under("pg/load", "parallel target input text arrow functions"),
    "src/pg",
]
ENGINE = [
    *COMMON,
    "cuda",
    *under("engine", "runtime cache ir backend/cpu backend/gpu/codegen backend/gpu bind approx"),
    *under("engine/ops", "scan sink group sort join function window pipeline"),
    *under("engine", "schedule output stage server"),
]
ARROW_PROGRAM = [*COMMON, "src/arrow_io"]
# Only the server chooses a back end. Everything else knows runtime/device.h.
BACK_ENDS = under("engine/backend", "cpu gpu/codegen gpu")
INCLUDE = re.compile(r'\s*#\s*include\s*(?:"([^"]+)"|<((?:postgres|fmgr|c)\.h)>)')
TYPE_DEFINITION = re.compile(r"^(?:typedef )?(?:struct|union|enum) (\w+) [{:]", re.MULTILINE)


def folder_of(path: Path) -> str:
    return str(path.parent.relative_to(ROOT))


def included_folder(name: str) -> str:
    """PostgreSQL's headers are the only ones outside the tree that are included with quotes."""
    return next(
        (folder_of(base / name) for base in (ROOT / "src", ROOT) if (base / name).is_file()), POSTGRESQL
    )


def may_include(folder: str, used: str) -> bool:
    if used in BACK_ENDS and folder not in (used, str(Path(used).parent), "src/engine/server"):
        return False
    return any(
        folder in line and used in line[: line.index(folder) + 1]
        for line in (EXTENSION, ENGINE, ARROW_PROGRAM)
    )


def wrong_includes(sources: list[Path]) -> Iterator[str]:
    for source in sources:
        for number, line in enumerate(source.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and not may_include(folder_of(source), used := included_folder(match[1] or match[2])):
                yield f"{source.relative_to(ROOT)}:{number}: {folder_of(source)} may not include {used}"


def crowded_folders(sources: list[Path]) -> Iterator[str]:
    modules = defaultdict(set)
    for source in sources:
        modules[folder_of(source)].add(source.stem)
    for folder, names in modules.items():
        if len(names) > MOST_MODULES:
            yield f"{folder} has {len(names)} modules; split it to at most {MOST_MODULES}"


def repeated_types(sources: list[Path]) -> Iterator[str]:
    definers = defaultdict(list)
    for source in sources:
        for name in set(TYPE_DEFINITION.findall(source.read_text())):
            definers[name].append(str(source.relative_to(ROOT)))
    for name, files in definers.items():
        if len(files) > 1:
            yield f"{name} is defined in {' and '.join(files)}"


def shadowing_headers(sources: list[Path], pg_config: str) -> Iterator[str]:
    theirs = Path(subprocess.check_output([pg_config, "--includedir-server"], text=True).strip())
    for source in sources:
        if source.is_relative_to(ROOT / "src") and (theirs / source.relative_to(ROOT / "src")).exists():
            yield f"{source.relative_to(ROOT)} hides PostgreSQL's header of that name"


def main() -> None:
    files = [*ROOT.glob("src/**/*"), *ROOT.glob("cuda/*")]
    sources = sorted(path for path in files if path.suffix in (".c", ".cc", ".h", ".cuh"))
    problems = [
        *wrong_includes(sources),
        *crowded_folders(sources),
        *repeated_types(sources),
        *shadowing_headers(sources, sys.argv[1]),
    ]
    sys.exit("\n".join(problems) or 0)


if __name__ == "__main__":
    main()
