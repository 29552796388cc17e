"""One level of a query, with what it says of the order and the number of its rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from differential.syntax import NOTHING, Node, listing, phrase

PARTS = ("head", "distinct", "outputs", "body", "keys")


@dataclass(frozen=True)
class Select:
    """`head` is a WITH clause, and `body` runs from FROM to HAVING. A key is its expression and a direction.

    One that `is_compound` selects the columns of a set operation, and is written as that alone.
    """

    outputs: Node
    body: Node
    head: Node = NOTHING
    distinct: Node = NOTHING
    keys: Node = listing([])
    limit: int | None = None
    offset: int = 0
    with_ties: bool = False
    is_compound: bool = False

    def node(self) -> Node:
        order = phrase("ORDER BY {0}", self.keys) if self.keys.children else NOTHING
        ending = f" OFFSET {self.offset}" if self.offset else ""
        if self.limit is not None:
            ending += (
                f" FETCH FIRST {self.limit} ROWS WITH TIES" if self.with_ties else f" LIMIT {self.limit}"
            )
        if self.is_compound:
            for place, output in enumerate(self.outputs.children, 1):
                order = order.substituted(output, Node(str(place)))
            return phrase("{0} {1}" + ending, self.body.children[0].children[0], order)
        return phrase(
            "{0} SELECT {1} {2} {3} {4}" + ending, self.head, self.distinct, self.outputs, self.body, order
        )

    def __str__(self) -> str:
        return str(self.node()).strip()

    def names(self) -> str:
        return ", ".join(f"c{i}" for i in range(len(self.outputs.children)))

    def ranked(self) -> str:
        """The rows that may stand up to the limit, in order. A last column tells which of them are tied."""
        keys = self.keys.children
        leading = replace(
            self,
            outputs=listing([*self.outputs.children, *(key.children[0] for key in keys)]),
            limit=self.limit + self.offset if keys and self.limit is not None else None,
            offset=0,
            with_ties=True,
            is_compound=False,
        )
        if not keys:
            return f"SELECT *, 1 FROM ({leading}) ranked"
        names = ", ".join(f"key{i}" for i in range(len(keys)))
        order = ", ".join(str(key.template).format(f"key{i}") for i, key in enumerate(keys))
        return (
            f"SELECT {self.names()}, dense_rank() OVER (ORDER BY {order}) "
            f"FROM ({leading}) ranked({self.names()}, {names}) ORDER BY {order}"
        )

    def simplifications(self) -> Iterator[Select]:
        """Queries that are one step smaller."""
        if self.limit is not None or self.offset:
            yield replace(self, limit=None, offset=0)
        if self.is_compound:
            yield replace(self, is_compound=False)
            return
        for old in dict.fromkeys(node for part in PARTS for node in getattr(self, part).walk()):
            for new in old.stand_ins():
                simpler = replace(self, **{part: getattr(self, part).substituted(old, new) for part in PARTS})
                if simpler.outputs.children:
                    yield simpler
