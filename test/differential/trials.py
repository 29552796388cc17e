"""A trial is one query, run once or several times with changes in between."""

import re
from dataclasses import dataclass

from differential.changes import RECONNECT, Change, change_of_rows, changes_of_meaning, planner_setting
from differential.dice import Dice
from differential.forms import Cursor, Plain, random_form
from differential.queries import Generator
from differential.schema import Table
from differential.selects import Select
from differential.writes import random_write

FIRST_NEW_ID = 200000
IDS_PER_TRIAL = 2000
TRIALS_PER_WRITE = 8


@dataclass(frozen=True)
class Trial:
    """Each of `rounds` is the changes that come before one run.

    Few rows meet random conditions, so unless it `may_be_empty`, a trial ends if heap finds none at first.
    """

    query: Select
    form: Plain
    engine: str
    rounds: tuple[tuple[Change, ...], ...]
    may_be_empty: bool


def tables_in(query: Select, tables: list[Table]) -> list[Table]:
    text = str(query)
    return [table for table in tables if re.search(rf"\b{table.name} ({table.name}\d|LIMIT|HAVING)", text)]


def random_trial(seed: int, number: int, tables: list[Table], engine: str) -> Trial:
    """Depends on nothing that earlier trials found. Most trials use `engine`."""
    dice = Dice(f"{seed}/{number}")
    if number % TRIALS_PER_WRITE == TRIALS_PER_WRITE - 1:
        query, form = random_write(dice, tables)
    else:
        query = Generator(dice, tables).query()
        form = random_form(dice, query)
    meanings = changes_of_meaning(dice, str(query))
    first = [dice.choice(meanings)] if dice.chance(0.4) else []
    first += [planner_setting(dice)] if dice.chance(0.15) else []
    rounds = [tuple(first)]
    if dice.chance(0.5 if len(meanings) > 1 else 0.05):
        others = [change for change in changes_of_meaning(dice, str(query)) if change not in first]
        changes = dice.sample(others, dice.randint(len(others) // 2, len(others)))
        rounds.append((RECONNECT, *changes) if dice.chance(0.3) else tuple(changes))
    if dice.chance(0.08):
        table = dice.choice(tables_in(query, tables))
        first_id = FIRST_NEW_ID + number * IDS_PER_TRIAL
        rounds.append((change_of_rows(dice, table, first_id, may_stay_open=not isinstance(form, Cursor)),))
    return Trial(
        query, form, dice.choices([engine, "auto", "off"], [16, 3, 1])[0], tuple(rounds), dice.chance(0.4)
    )
