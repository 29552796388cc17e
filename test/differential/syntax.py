"""SQL as a tree, so that a failing query can be made smaller."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Node:
    """`template` has {0}, {1}... for the children. If it is None, they are a list joined by `separator`.

    A node with a `type` is an expression. It is `canonical` if its equal values all print alike.
    `simplest` is text that may stand in for the node. `samples` are values that a column holds, as literals.
    """

    template: str | None
    children: tuple[Node, ...] = ()
    type: str = ""
    canonical: bool = False
    simplest: str | None = None
    separator: str = ", "
    samples: tuple[str, ...] = field(default=(), compare=False)

    def __str__(self) -> str:
        if self.template is None:
            return self.separator.join(map(str, self.children))
        return self.template.format(*self.children) if self.children else self.template

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def substituted(self, old: Node, new: Node) -> Node:
        """Replaces every occurrence, so that a key of GROUP BY stays the same as its uses."""
        if self == old:
            return new
        return replace(self, children=tuple(child.substituted(old, new) for child in self.children))

    def stand_ins(self) -> Iterator[Node]:
        """Smaller nodes to try in this one's place, the boldest first. Some make the SQL invalid."""
        if self.simplest is not None and str(self) != self.simplest:
            yield Node(self.simplest, type=self.type)
        if self.type and not self.canonical:
            yield from (node for child in self.children for node in child.walk() if node.type == self.type)
        if self.template is None and not self.canonical:
            for i in range(len(self.children)):
                yield replace(self, children=self.children[:i] + self.children[i + 1 :])


def phrase(template: str, *children: Node) -> Node:
    return Node(template, children)


def optional(template: str, *children: Node) -> Node:
    return Node(template, children, simplest="")


def listing(nodes: list[Node], separator: str = ", ") -> Node:
    return Node(None, tuple(nodes), separator=separator)


NOTHING = Node("")
