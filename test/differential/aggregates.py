"""Random aggregates whose values do not depend on the order of the rows."""

from collections.abc import Callable

from differential.expressions import Scope, canonical
from differential.syntax import NOTHING, Node, optional
from differential.values import TYPES

# Floats are summed as small integers, which gives the same result in any order.
WHOLE = "round(least(greatest({0}, -1e6), 1e6))::float8"
MOMENT = ("[var_pop|var_samp|variance|stddev|stddev_pop]({0})", "numeric")
FRACTION = "[0|0.25|0.5|0.5|0.9|1|'0.75'::float8|'0.3'::float8|NULL::float8]"
PERCENTILE = (f"percentile_cont({FRACTION}) WITHIN GROUP (ORDER BY {{0}} [|DESC])", "float8")
# The order of addition moves the last digits. The offset keeps those from deciding how it rounds.
PAIRED = (
    "round(([corr|covar_pop|covar_samp|regr_count|regr_avgx|regr_avgy|regr_sxx|regr_syy|regr_sxy|regr_slope|"
    "regr_intercept|regr_r2]({0} % 50, length({2}::text))~ + 1.234e-8)::numeric, 5)",
    "numeric",
)
# {2} is another value of the row. The FILTER goes where there is a ~, or else last.
LIST_ORDER = "ORDER BY [{2} DESC, |{2} NULLS FIRST, |]{0} [|DESC]"
PICKED = "the argument's type"

# For each type of argument, calls and their types. Most queries have only these, and some plans take no others.
EVERYDAY = {
    "int": [("sum({0})", "bigint"), ("avg({0})", "numeric")],
    "bigint": [("sum({0})", "numeric"), ("avg({0})", "numeric")],
    "numeric": [("sum({0})", "numeric"), ("avg({0})", "numeric")],
    "interval": [("sum({0})", "interval"), ("avg({0})", "interval")],
    "float8": [(f"sum({WHOLE})", "float8"), (f"avg({WHOLE})", "float8")],
}
OTHERS = {
    "bool": [("[bool_and|bool_or|every]({0})", "bool")] * 3,
    "int": [
        ("sum([DISTINCT {0}|{0} ORDER BY {2}])", "bigint"),
        ("[bit_or|bit_and|bit_xor]({0})~::int", "int"),
        ("total([|DISTINCT] {0})", "bigint"),
        ("[rank|dense_rank](3) WITHIN GROUP (ORDER BY {0})", "bigint"),
        ("round((avg(ln(abs({0} % 99) + 1))~ + 1.234e-8)::numeric, 5)", "numeric"),
        *[PAIRED] * 2,
        ("percentile_cont('1.5'::float8) WITHIN GROUP (ORDER BY {0})", "float8"),
        *[MOMENT, PERCENTILE] * 2,
    ],
    "bigint": [("[sum|avg](DISTINCT {0})", "numeric"), MOMENT],
    "numeric": [MOMENT] * 2,
    "text": [
        ("md5(string_agg([|DISTINCT] {0}::text, ',' ORDER BY {0}::text)~)", "text"),
        (f"string_agg({{0}}, [', '|''|NULL|{{0}}] {LIST_ORDER})", "text"),
        ("string_agg(DISTINCT {0}, ['ä'|{0}])", "text"),
    ],
    "bytea": [(f"string_agg({{0}}, 'x' {LIST_ORDER})", "bytea")],
}
FOR_ANY_TYPE = [
    ("count(DISTINCT {0})", "bigint"),
    ("count(DISTINCT ({0}, {2}))", "bigint"),
    (f"json_agg({{0}} {LIST_ORDER})~::text", "text"),
    (f"percentile_disc({FRACTION}) WITHIN GROUP (ORDER BY {{0}} [|DESC|NULLS FIRST])", PICKED),
    ("percentile_disc(ARRAY['0.2'::float8, 1]) WITHIN GROUP (ORDER BY {0} [|DESC])~::text", "text"),
    ("mode() WITHIN GROUP (ORDER BY {0} [|DESC])", PICKED),
    (f"array_agg({{0}} {LIST_ORDER})~::text", "text"),
    ("array_agg(DISTINCT {0} [|ORDER BY {0} DESC])~::text", "text"),
    (f"(array_agg({{0}} {LIST_ORDER})~)⟦[1|1|2|40|0]⟧::text", "text"),
    ("(array_agg(DISTINCT {0})~)⟦[1|3]⟧::text", "text"),
]


def aggregate_of(scope: Scope, argument: Node, is_everyday: bool = False) -> Node:
    dice = scope.dice
    calls = [("count([*|{0}])", "bigint"), *EVERYDAY.get(argument.type, []) * 2]
    calls += [("[min|max]({0})", PICKED)] * TYPES[argument.type].has_minimum
    if not is_everyday:
        calls += FOR_ANY_TYPE + OTHERS.get(argument.type, [])
    call, type_ = dice.choice(calls)
    call = dice.spell(call)
    if call.endswith("::text"):
        argument = canonical(argument)
    condition = optional("FILTER (WHERE {0})", scope.condition()) if dice.chance(0.12) else NOTHING
    children = (argument, condition, scope.any_expression() if "{2}" in call else NOTHING)
    call = call.replace("~", " {1}") if "~" in call else call + " {1}"
    if type_ != PICKED:
        return Node(call, children, type_)
    return canonical(Node(call, children, argument.type, argument.canonical))


def family(scope: Scope, disguised: Callable[[Node], Node]) -> list[Node]:
    """The aggregates of one number that may share a state, in any order."""
    argument = disguised(scope.varying(scope.dice.choice(list(EVERYDAY)), scope.dice.choice([0, 0, 1])))
    calls = [("count({0})", "bigint"), *EVERYDAY[argument.type]]
    return [Node(call, (argument,), type_) for call, type_ in scope.dice.sample(calls, len(calls))]


def aggregates(scope: Scope, count: int, disguised: Callable[[Node], Node]) -> list[Node]:
    """Neighbours often share their argument, and so their state."""
    arguments: list[Node] = []
    for _ in range(count):
        if arguments and scope.dice.chance(0.55):
            arguments.append(scope.dice.choice(arguments))
        else:
            type_ = (
                scope.dice.choice(["int", "bigint", "numeric"])
                if scope.dice.chance(0.4)
                else scope.some_type()
            )
            arguments.append(disguised(scope.varying(type_, scope.dice.choice([0, 0, 1, 2]))))
    is_everyday = scope.dice.chance(0.55)
    return [aggregate_of(scope, argument, is_everyday) for argument in arguments]
