"""The fuzzer's source of chance."""

import re
from random import Random
from typing import TypeVar

Choice = TypeVar("Choice")


class Dice(Random):
    def chance(self, share: float) -> bool:
        return self.random() < share

    def weighted(self, weights: dict[Choice, float]) -> Choice:
        return self.choices(list(weights), list(weights.values()))[0]

    def spell(self, text: str) -> str:
        """Replaces each [a|b] by a or by b."""
        return re.sub(r"\[([^][]*\|[^][]*)\]", lambda match: self.choice(match[1].split("|")), text)
