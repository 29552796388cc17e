"""Random window functions whose values do not depend on the order of tied rows.

A function that would tell tied rows apart is ordered by every column of its query, so that those are all alike.
"""

from dataclasses import replace

from differential.aggregates import aggregate_of
from differential.dice import Dice
from differential.expressions import Scope, canonical
from differential.syntax import NOTHING, Node, listing, phrase

DIRECTION = "{0} [||DESC|DESC|DESC NULLS LAST|NULLS FIRST]"
COUNT = "[0|1|1|2|3|20|1500|'2'::bigint|4294967297]"
BAD_COUNT = "[-1|NULL|'-1'::int]"
NUMBER = "[0|1|2|100|'5'::int]"
INTERVAL = "interval '[0|1 day|90 minutes|1 month|1 year 2 days|30 days -1 hour]'"
RANGE_OFFSETS = {
    "int": NUMBER,
    "bigint": "[0|1|70000|9223372036854775807]",
    "numeric": "[0|0.05|1|2.5|100]",
    "float8": "[0|0.125|2.5|100]",
    "date": INTERVAL,
    "timestamp": INTERVAL,
    "timestamptz": INTERVAL,
}
BAD_OFFSETS = {
    INTERVAL: "interval '[-1 day|290000 years]'",
    RANGE_OFFSETS["numeric"]: "[-1|NULL|'NaN'|'Infinity']",
    RANGE_OFFSETS["float8"]: "[-1|NULL|'NaN'|'Infinity']",
}
ENDS = ["UNBOUNDED PRECEDING", "@ PRECEDING", "CURRENT ROW", "@ FOLLOWING", "UNBOUNDED FOLLOWING"]
EXCLUSION = "EXCLUDE [CURRENT ROW|GROUP|TIES|NO OTHERS]"
# {0} and {1} are values of one type, which is the result's if none is named. {2} is a small integer.
BY_PEERS = [("[rank|dense_rank]()", "bigint"), ("[percent_rank|cume_dist]()", "float8")]
BY_POSITION = [
    ("row_number()", "bigint"),
    ("ntile([1|3|7|1000|NULL|{2}])", "int"),
    ("[lag|lead]({0})", ""),
    ("[lag|lead]({0}, [0|2|-1|1100|{2}|{2} - 2] [|, {1}])", ""),
    ("[first_value|last_value]({0})", ""),
    ("nth_value({0}, [1|2|5|{2}])", ""),
    ("string_agg({0}::text, [','|{1}::text])", "text"),
    ("array_agg({0}) ~::text", "text"),
]


def frame(dice: Dice, modes: list[str], range_offset: str | None) -> str:
    if dice.chance(0.3):
        return ""
    mode = dice.choice(modes)
    offset = range_offset if mode == "RANGE" else COUNT
    places = [place for place in range(len(ENDS)) if offset or "@" not in ENDS[place]]
    start = dice.choice(places[:-1])
    end = dice.choice([place for place in places[1:] if place >= start])
    if offset and dice.chance(0.02):
        offset = BAD_OFFSETS.get(offset, BAD_COUNT)
    text = f"{mode} BETWEEN {ENDS[start]} AND {ENDS[end]}".replace("@", offset or "")
    return dice.spell(f"{text} {EXCLUSION if dice.chance(0.3) else ''}")


def window_aggregate(scope: Scope) -> Node:
    while True:
        found = aggregate_of(scope, scope.varying(scope.some_type(), scope.dice.choice([0, 0, 1])))
        call = next(node for node in found.walk() if len(node.children) == 3)
        if not any(word in str(call.template) for word in ("DISTINCT", "ORDER", "::int")):
            return call


def over(call: Node, window: Node) -> Node:
    """The clause goes where the template has a ~, or else last."""
    template = str(call.template)
    clause = f"OVER ({{{len(call.children)}}})"
    template = template.replace("~", clause) if "~" in template else f"{template} {clause}"
    return canonical(replace(call, template=template, children=(*call.children, window)))


def specification(partition: list[Node], order: list[Node], frame_: str) -> Node:
    return phrase(
        f"{{0}} {{1}} {frame_}",
        phrase("PARTITION BY {0}", listing(partition)) if partition else NOTHING,
        phrase("ORDER BY {0}", replace(listing(order), canonical=True)) if order else NOTHING,
    )


def positional_call(scope: Scope) -> Node:
    dice = scope.dice
    template, type_ = dice.choice(BY_POSITION)
    value = dice.choice(scope.columns)
    value = value if dice.chance(0.7) else scope.varying(value.type, 1)
    small = phrase(dice.spell("(abs({0} % 4) + [1|1|1|0])"), scope.expression("int", 0))
    return Node(dice.spell(template), (value, scope.expression(value.type, 0), small), type_ or value.type)


def window_calls(scope: Scope) -> list[Node]:
    """The scope's columns are canonical, and are all that its query yields besides."""
    dice = scope.dice

    def sort_key(value: Node) -> Node:
        return phrase(dice.spell(DIRECTION), value)

    def some_partition() -> list[Node]:
        return [scope.any_expression() for _ in range(dice.choice([0, 1, 1, 1, 2]))]

    partition = some_partition()
    total_order = [sort_key(column) for column in dice.sample(scope.columns, len(scope.columns))]
    calls = []
    for _ in range(dice.choice([1, 1, 2, 3, 5])):
        if dice.chance(0.5):
            call = positional_call(scope) if dice.chance(0.65) else window_aggregate(scope)
            modes = ["ROWS", "ROWS", "GROUPS", "RANGE"]
            calls.append(over(call, specification(partition, total_order, frame(dice, modes, None))))
            continue
        order = total_order[: dice.choice([0, 1, 1, 1, 2])]
        if order and dice.chance(0.3):
            order = [sort_key(scope.any_expression())]
        template, type_ = dice.choice(BY_PEERS)
        call = Node(dice.spell(template), type=type_) if dice.chance(0.3) else window_aggregate(scope)
        offset = RANGE_OFFSETS.get(order[0].children[0].type) if len(order) == 1 else None
        frame_ = frame(dice, ["RANGE", "RANGE", "GROUPS"] if order else ["RANGE"], offset)
        calls.append(
            over(call, specification(partition if dice.chance(0.7) else some_partition(), order, frame_))
        )
    return calls
