"""Runs the trials of one seed on both sides, and makes a small script of each difference."""

import re
import time
from contextlib import ExitStack
from dataclasses import replace

import psycopg

from differential.catalog import CATALOG, READER
from differential.changes import RECONNECT, Change
from differential.dice import Dice
from differential.oracle import Undefined, difference
from differential.other_plans import plan_with_outcome
from differential.schema import random_tables, sampling
from differential.shapes import shapes
from differential.tally import Finding, Tally
from differential.trials import Trial, random_trial, tables_in
from differential.twins import SETTINGS, Failure, Outcome, Side
from scripts.pgcluster import Cluster

SHRINKING_SECONDS = 15
EXCUSED = "Other outcomes than heap's, which heap has too with"


class Fuzzer(ExitStack):
    """Fills the schemas on_heap and on_strata of a database."""

    def __init__(self, cluster: Cluster, dbname: str, seed: int) -> None:
        super().__init__()
        self.seed = seed
        self.tables = random_tables(Dice(seed))
        self.lasting: list[str] = []
        self.tally = Tally()
        self.sides = self.heap, self.strata = [
            self.enter_context(Side(cluster, dbname, method)) for method in ("heap", "strata")
        ]
        for side in self.sides:
            side.create(self.tables)
        for table in self.tables:
            for column in table.columns:
                column.samples = tuple(self.heap.session.column(sampling(table, column)))

    def on_both(self, *statements: str) -> None:
        """Only queries have a time limit."""
        for side in self.sides:
            for statement in ("SET statement_timeout = 0", *statements, "RESET statement_timeout"):
                side.execute(statement)

    def judge(self, trial: Trial, wanted: Outcome, got: Outcome, tally: Tally) -> str | None:
        for severity, text in self.strata.notices:
            if severity != "DEBUG" and "_memory" not in text and (severity, text) not in self.heap.notices:
                return f"{severity}: {text}"
        try:
            problem = difference(self.heap, trial, wanted, got)
        except Undefined:
            tally.counts["Not judged", "other ties than heap's, among rows that raise"] += 1
            return None
        is_about_an_error = isinstance(wanted, Failure) or isinstance(got, Failure)
        if (
            problem
            and is_about_an_error
            and (means := plan_with_outcome(self.heap, self.strata, trial, self.tables, got))
        ):
            tally.counts[EXCUSED, f"{means}: {summary(got)} for {summary(wanted)}"] += 1
            return None
        return problem

    def play(self, trial: Trial, tally: Tally) -> str | None:
        """The first problem of the trial's runs, if any."""
        opening = f"RESET ALL; DEALLOCATE ALL; SET ROLE {READER}; SET strata.engine = {trial.engine}"
        self.on_both(opening)
        preparation = trial.form.preparation(str(trial.query))
        with ExitStack() as undoing:
            for number, changes in enumerate(trial.rounds):
                for change in changes:
                    if change is RECONNECT:
                        for side in self.sides:
                            side.switch_connection()
                        self.on_both(opening)
                        preparation = trial.form.preparation(str(trial.query))
                    self.on_both(*change.statements)
                    undoing.callback(self.on_both, *change.undo)
                    self.lasting += change.statements if change.lasts else ()
                statements, preparation = preparation + trial.form.statements(trial.query), []
                self.heap.notices.clear()
                wanted = self.heap.outcome(statements)
                if reason := reason_to_skip(wanted, trial.may_be_empty or number > 0):
                    tally.counts["Not run on strata", reason] += 1
                    return None
                self.strata.notices.clear()
                tally.queries += 1
                got = self.strata.outcome(statements)
                tally.counts.update(shapes(self.strata.notices) | circumstances(trial, changes, wanted))
                if (problem := self.judge(trial, wanted, got, tally)) or isinstance(wanted, Failure):
                    return problem
        return None

    def shrink(self, trial: Trial, problem: str) -> tuple[Trial, str]:
        """A smaller query must fail in the same way: by rows, or by the same errors."""
        deadline = time.monotonic() + SHRINKING_SECONDS
        candidates = trial.query.simplifications()
        while time.monotonic() < deadline and (query := next(candidates, None)):
            smaller = replace(trial, query=query, may_be_empty=True)
            found = self.play(smaller, Tally())
            if found and found.startswith("heap gives") == problem.startswith("heap gives"):
                trial, problem, candidates = smaller, found, query.simplifications()
        return trial, problem

    def script(self, trial: Trial, lasting: list[str]) -> str:
        tables = tables_in(trial.query, self.tables)
        unused = [table.stored for table in self.tables if table not in tables]
        settings = [f"SET {name} = '{value}'" for name, value in SETTINGS.items()]
        opening = ["; ".join([*settings, f"SET ROLE {READER}", f"SET strata.engine = {trial.engine}"])]
        preparation = trial.form.preparation(str(trial.query))
        lines = [settings[0], *CATALOG, f"GRANT ALL ON SCHEMA public TO {READER}"]
        lines += [statement for table in tables for statement in table.script]
        lines += [
            s for s in lasting if "ROLE" not in s and not set(re.split(r"[ (']+", s)[1:3]) & set(unused)
        ]
        lines += opening
        for number, changes in enumerate(trial.rounds):
            for change in changes:
                lines += ["\\connect", *opening] if change is RECONNECT else change.statements
            lines += preparation if number == 0 or RECONNECT in changes else []
            lines += trial.form.statements(trial.query)
        heading = (
            f"-- Seed {self.seed}. In a fresh database with strata: psql -v am=heap, and psql -v am=strata\n"
        )
        return heading + "".join(line + ("\n" if line.startswith("\\") else ";\n") for line in lines)

    def run(self, number: int, engine: str, shrinks: bool = True) -> bool:
        """Plays the seed's trial of that number. Returns false if the server was lost."""
        trial = random_trial(self.seed, number, self.tables, engine)
        lasting = list(self.lasting)
        try:
            problem = self.play(trial, self.tally)
            if (
                problem
                and shrinks
                and not any(change.lasts for changes in trial.rounds for change in changes)
            ):
                trial, problem = self.shrink(trial, problem)
        except psycopg.Error as error:
            self.record(
                trial, f"{error.sqlstate or 'the connection was lost'}: {error.__context__ or error}", lasting
            )
            return False
        if problem:
            self.record(trial, problem, lasting)
        return True

    def record(self, trial: Trial, problem: str, lasting: list[str]) -> None:
        query = f"({trial.engine}, {trial.form.name}) {trial.query}"
        self.tally.findings.append(
            Finding(self.seed, self.tally.queries, problem, query, self.script(trial, lasting))
        )


def reason_to_skip(wanted: Outcome, may_be_empty: bool) -> str | None:
    if not isinstance(wanted, Failure):
        return None if may_be_empty or any(wanted) else "no rows on heap"
    if wanted.sqlstate == "57014":
        return "too slow on heap"
    if "WindowObject's mark position" in wanted.message:
        return "PostgreSQL's own fault in nth_value with EXCLUDE"
    if wanted.message == "unexpected end of tuplestore":
        return "PostgreSQL's own fault in a GROUPS frame"
    return "invalid" if wanted.sqlstate.startswith("42") else None


def summary(outcome: Outcome) -> str:
    return "an error" if isinstance(outcome, Failure) else "rows"


def circumstances(trial: Trial, changes: tuple[Change, ...], wanted: Outcome) -> set[tuple[str, str]]:
    answer = (
        f"error {wanted.sqlstate}" if isinstance(wanted, Failure) else "rows" if any(wanted) else "no rows"
    )
    found = {("Heap's answers", answer), ("Forms", trial.form.name), ("strata.engine", trial.engine)}
    return found | {("Changes before a run", change.kind) for change in changes}
