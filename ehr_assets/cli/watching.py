"""Progress bars while `run` works, and its closing summary."""

import time
from collections import Counter
from contextlib import ExitStack
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.base.errors import UserError
from ehr_assets.pipeline import progress
from ehr_assets.pipeline.estimating import estimate_seconds
from ehr_assets.pipeline.graph import Graph, each_partition
from ehr_assets.pipeline.session import Outcome
from ehr_assets.pipeline.step import Milestone
from ehr_assets.store.home import Home
from ehr_assets.study.analysis import Profile

LONG_SECONDS = 120
MAX_LISTED = 12


class Watcher:
    def __init__(self, home: Home, errors: list[UserError]) -> None:
        self.home, self.errors = home, [str(error) for error in errors]
        self.console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
        self.outcomes: list[Outcome] = []
        self.fits: Counter[bool] = Counter()
        self.started = time.perf_counter()
        columns = TextColumn("{task.description:<40}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
        self.bars = Progress(*columns, console=Console(stderr=True), transient=True)
        self.steps, self.fitting = self.bars.add_task(""), self.bars.add_task("  fits", visible=False)
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(progress.listening(self._hear))
        if self.bars.console.is_terminal:
            self._stack.enter_context(self.bars)
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def has_bad_extract(self) -> bool:
        return any(outcome.error and not outcome.step.study for outcome in self.outcomes)

    def begin(self, graph: Graph, name: str, keys: list[str], until: Milestone, profile: Profile) -> None:
        self.bars.reset(self.steps, total=len(list(each_partition(graph.chain(name, until), keys))))
        seconds = estimate_seconds(self.home, graph, name, keys, profile) if until in ("metrics", "report") else 0
        if seconds > LONG_SECONDS:
            amount, unit = next(
                (seconds / size, unit)
                for size, unit in ((86_400, "days"), (3_600, "hours"), (60, "minutes"))
                if seconds >= 2 * size
            )
            self._say(
                f"{name}: about {amount:,.0f} {unit} of fitting lies ahead. Stop at any time: finished fits are kept."
            )

    def _say(self, text: str) -> None:
        self.bars.console.print(text, markup=False, highlight=False, soft_wrap=True)

    def _hear(self, event: object) -> None:
        if isinstance(event, progress.Started):
            self.bars.update(self.steps, description=_title(event))
            self.bars.reset(self.fitting, visible=False)
        elif isinstance(event, progress.Fitted):
            self.fits[event.is_new] += 1
            self.bars.update(self.fitting, total=event.n_jobs, advance=1, visible=True)
        elif isinstance(event, UserError):
            self.errors.append(str(event))
        elif isinstance(event, Outcome):
            self.outcomes.append(event)
            self.bars.advance(self.steps)
            if event.error:
                self.errors.append(f"{_title(event)}: {event.error}" if event.step.study else str(event.error))
            elif event.output and event.was_built and not self.bars.console.is_terminal:
                self._say(f"{_title(event)}: {event.output.seconds:.1f} s")

    def summarise(self) -> int:
        """Prints the summary, and returns the exit code."""
        say, done = self.console.print, [outcome for outcome in self.outcomes if outcome.output]
        facts = {(outcome.step.id, outcome.partition): outcome.output.facts for outcome in done if outcome.output}
        count = Disclosure(self.home.settings().exact_counts).count
        if clean := next((outcome.output for outcome in done if outcome.step.id == "events"), None):
            patients, events, rejected = (
                count(clean.n_rows[table]) for table in ("patients", "events", "rejected_rows")
            )
            say(
                f"\n{'Synthetic extract' if clean.facts['is_synthetic'] else 'Extract'}: "
                f"{patients} patients, {events} events, {rejected} rejected rows."
            )
        for study in dict.fromkeys(outcome.step.study.name for outcome in done if outcome.step.study):
            say(self._results(study, facts, count), soft_wrap=False)
            self._attrition(study, done, count)
        for note in dict.fromkeys(
            f"{_title(outcome)}: {note}"
            for outcome in done
            if outcome.output
            for note in outcome.output.facts.get("notes", ())
        ):
            say(note)
        for outcome in done:
            if outcome.step.name == "report" and outcome.step.study:
                say(f"Report: {self.home.reports / outcome.step.study.name}.html")
        n_built = sum(outcome.was_built for outcome in done)
        say(
            f"{n_built} steps built and {len(done) - n_built} up to date; "
            f"{self.fits[True]} fits made and {self.fits[False]} reused; "
            f"{time.perf_counter() - self.started:.0f} s."
        )
        for error in dict.fromkeys(self.errors):
            self._say(f"Error: {error}")
        return int(bool(self.errors))

    def _results(self, study: str, facts: dict[tuple[str, str | None], dict[str, Any]], count: Any) -> Table:
        keys = list(dict.fromkeys(key for step, key in facts if key and step.startswith(f"{study}/")))
        table = Table(title=f"\n{study}", title_justify="left", title_style="bold", box=None, padding=(0, 2, 0, 0))
        counted = ("rows", "cases") if any(step == f"{study}/cohort" for step, _ in facts) else ()
        for header in ("partition", *counted, "AUROC"):
            table.add_column(header, justify="right" if header in counted else "left", no_wrap=header != "AUROC")
        for key in keys[:MAX_LISTED]:
            cohort, areas = (
                facts.get((f"{study}/cohort", key), {}),
                facts.get((f"{study}/metrics", key), {}).get("auroc", {}),
            )
            sizes = (count(cohort[f"n_{name}"]) if cohort else "" for name in counted)
            table.add_row(
                key,
                *sizes,
                ", ".join(f"{model}\N{NO-BREAK SPACE}{value:.3f}" for model, value in areas.items()),
            )
        if len(keys) > MAX_LISTED:
            table.add_row(f"and {len(keys) - MAX_LISTED} more")
        return table

    def _attrition(self, study: str, done: list[Outcome], count: Any) -> None:
        """Where no window could be fitted, the rules show why."""
        outputs = {
            name: [each.output for each in done if each.output and each.step.id == f"{study}/{name}"]
            for name in ("cohort", "models")
        }
        if outputs["cohort"] and outputs["models"] and all(output.facts["reason"] for output in outputs["models"]):
            for rule, n_patients in outputs["cohort"][0].read("attrition").select("rule", "n_patients").iter_rows():
                self.console.print(f"{count(n_patients):>12} patients  {rule}")


def _title(event: progress.Started | Outcome) -> str:
    return event.step.id + (f" {event.partition}" if event.partition else "")
