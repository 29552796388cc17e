"""The ways in which a client asks for a query's rows."""

import re
from dataclasses import dataclass
from itertools import count

from differential.dice import Dice
from differential.selects import Select

FORWARD = ["FETCH [NEXT|3|50]", "[FETCH|MOVE] RELATIVE [1|4]", "MOVE [2|1000]"]
ANYWHERE = [
    "FETCH [PRIOR|FIRST|LAST]",
    "[FETCH|MOVE] BACKWARD [2|40|ALL]",
    "[FETCH|MOVE] ABSOLUTE [0|2|30|1025|-1|-3]",
    "FETCH RELATIVE [0|-2]",
]
EMPTY = "CREATE TABLE {} ({{names}}) USING :am AS {{query}} WITH NO DATA"
ORDER = "CALL set_order('stored', '{{c0}}', :'am')"
INDEX = "CREATE INDEX ON stored ((c0 IS NULL))"
INSERT = "INSERT INTO stored {query}"
WAYS_TO_STORE = {
    "new": ["CREATE TABLE stored ({names}) USING :am AS {query}"],
    "indexed": [EMPTY.format("stored"), INDEX, INSERT],
    "ordered": [EMPTY.format("stored"), ORDER, INDEX, INSERT],
    "partitioned": [
        EMPTY.format("model"),
        "CREATE TABLE stored (LIKE model) PARTITION BY LIST ((c0 IS NULL))",
        "CREATE TABLE present PARTITION OF stored FOR VALUES IN (false) USING :am",
        "CREATE TABLE absent PARTITION OF stored DEFAULT USING :am",
        INSERT,
    ],
    "refreshed": [
        "CREATE MATERIALIZED VIEW stored ({names}) USING :am AS {query} WITH NO DATA",
        "REFRESH MATERIALIZED VIEW stored",
    ],
}


@dataclass(frozen=True)
class Plain:
    name = "plain"

    def preparation(self, query: str) -> list[str]:
        """What a connection runs once, before the first of its runs of the query."""
        return []

    def statements(self, query: Select | str) -> list[str]:
        return [str(query)]

    def afresh(self, query: Select) -> list[str]:
        """The statements, with a plan that is made anew."""
        return self.statements(query)

    def reference(self, query: str) -> list[str]:
        """Gives all the rows of another query, with its constants treated in the same way."""
        return [query]


def with_parameters(query: str) -> tuple[str, str]:
    """The query with parameters for its typed constants, and the arguments for them."""
    numbers: dict[str, int] = {}
    body = re.sub(
        r"('[^']*'|NULL)::(\w+)",
        lambda match: f"${numbers.setdefault(match[0], len(numbers) + 1)}::{match[2]}",
        query,
    )
    return body, f"({', '.join(numbers)})" if numbers else ""


@dataclass(frozen=True)
class Prepared(Plain):
    """Its plan is generic, and outlives the changes between runs."""

    name = "prepared"
    numbers = count()

    def preparation(self, query: str) -> list[str]:
        return [f"PREPARE query AS {with_parameters(query)[0]}"]

    def statements(self, query: Select | str) -> list[str]:
        return [f"EXECUTE query{with_parameters(str(query))[1]}"]

    def afresh(self, query: Select) -> list[str]:
        return self.reference(str(query))

    def reference(self, query: str) -> list[str]:
        body, arguments = with_parameters(query)
        name = f"reference_{next(self.numbers)}"
        return [f"PREPARE {name} AS {body}", f"EXECUTE {name}{arguments}"]


@dataclass(frozen=True)
class Stored(Plain):
    """Through a table, which the engine may write itself."""

    name = "stored"
    way: str

    def statements(self, query: Select | str) -> list[str]:
        assert isinstance(query, Select)
        filling = [step.format(names=query.names(), query=query) for step in WAYS_TO_STORE[self.way]]
        return ["BEGIN", "SAVEPOINT stored", *filling, "TABLE stored", "ROLLBACK TO stored", "COMMIT"]


@dataclass(frozen=True)
class Cursor(Plain):
    """It is read to its end at last, so that no error depends on which rows came first."""

    name = "cursor"
    options: str
    moves: tuple[str, ...]
    moves_before_commit: int | None

    def statements(self, query: Select | str) -> list[str]:
        moves = [f"{move} FROM rows" for move in (*self.moves, "FETCH ALL")]
        if self.moves_before_commit is None:
            return [
                "BEGIN",
                f"DECLARE rows {self.options} CURSOR FOR {query}",
                *moves,
                "CLOSE rows",
                "COMMIT",
            ]
        moves.insert(self.moves_before_commit, "COMMIT")
        return ["BEGIN", f"DECLARE rows {self.options} CURSOR WITH HOLD FOR {query}", *moves, "CLOSE rows"]


def random_cursor(dice: Dice) -> Cursor:
    options = dice.weighted({"": 4, "SCROLL": 4, "NO SCROLL": 1})
    kinds = FORWARD if options != "SCROLL" and dice.chance(0.7 if options else 0.2) else FORWARD + ANYWHERE
    moves = tuple(dice.spell(dice.choice(kinds)) for _ in range(dice.randint(1, 6)))
    return Cursor(options, moves, dice.randint(0, len(moves)) if dice.chance(0.3) else None)


def random_form(dice: Dice, query: Select) -> Plain:
    if dice.chance(0.12):
        return random_cursor(dice)
    if not query.keys.children and dice.chance(0.05):
        return Stored(Dice(str(query)).choice(list(WAYS_TO_STORE)))
    return Prepared() if dice.chance(0.2) else Plain()
