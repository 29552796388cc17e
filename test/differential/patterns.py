"""Random regular expressions, over the characters that the fuzzer's strings have."""

from differential.dice import Dice

ATOMS = [
    *"aaabb12cdoAä日😀 ..",
    *["[a-c]", "[^a]", "[0-9]", "[ä日b]", "[[:alpha:]]", r"\d", r"\w", r"\W", r"\s", "ab", "12"],
]
CONSTRAINTS = ["^", "$", r"\m", r"\M", r"\y", r"\Y", "(?=a)", "(?<!b)"]
QUANTIFIERS = [*[""] * 8, *"**++??", "*?", "+?", "??", "{2}", "{1,2}", "{0,2}?", "{0}"]


def piece(dice: Dice, depth: int) -> str:
    if dice.chance(0.1):
        return dice.choice(CONSTRAINTS)
    if depth and dice.chance(0.4):
        return f"({dice.choice(['', '', '', '?:'])}{choice(dice, depth - 1)}){dice.choice(QUANTIFIERS)}"
    return dice.choice(ATOMS) + dice.choice(QUANTIFIERS)


def choice(dice: Dice, depth: int) -> str:
    branches = dice.weighted({1: 6, 2: 2, 3: 1})
    lengths = [dice.weighted({0: 1, 1: 8, 2: 8, 3: 4}) for _ in range(branches)]
    return "|".join("".join(piece(dice, depth) for _ in range(length)) for length in lengths)


def some_pattern(dice: Dice) -> str:
    """A few are invalid, and a few need what no automaton has."""
    if dice.chance(0.02):
        return dice.choice([r"(a)\1", "(", "[ab]*a[ab]{20}", "(?i)Äb", "***=a."])
    return choice(dice, 2)
