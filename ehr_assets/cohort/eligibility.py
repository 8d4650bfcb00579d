"""Candidate rows, and the rules about them that are known at the cutoff."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.study.designs import Index, Rule
from ehr_assets.study.values import Span
from ehr_assets.study.windows import Window

ALIVE = "Alive at the cutoff"
SEXES = {"f": "female", "m": "male"}


def find_indexes(con: db.Connection, index: Index, until: datetime) -> None:
    """Makes the table `indexes`."""
    kind = "first" if index.first else index.per if index.each else "yearly" if index.yearly else "age"
    db.create(con, "cohort/indexes", kind=kind, concept=index.concept, age=index.age, until=until)


def cut(con: db.Connection, window: Window) -> pl.DataFrame:
    """Gives each of `indexes` its window, as the table `candidates`, whose rows it returns in order."""
    spans = {name: getattr(window, name).param for name in ("observation", "gap", "end_age")}
    db.create(con, "cohort/candidates", first_age=window.ages and window.ages[0], **spans)
    return con.sql("FROM candidates ORDER BY row_id").pl()


def verdicts(con: db.Connection, rules: tuple[Rule, ...], window: Window) -> list[tuple[str, np.ndarray]]:
    """Each rule in words, with whether each of `candidates` passes it."""
    alive = (ALIVE, mask(con, "cohort/is_alive", at_index=False))
    return [alive, *((str(rule), _passes(con, rule, window)) for rule in rules)]


def has(con: db.Connection, concept: str, span: str, dates: int = 1, **search: Any) -> np.ndarray:
    """Whether each candidate has the concept in one of the spans that searches.sql names."""
    _search(con, span, **search)
    db.create(con, "cohort/reaching", concept=concept, dates=dates)
    return mask(con, "cohort/has_concept")


def count_dates(con: db.Connection, rule: Rule) -> pl.Series:
    """The number that a `has ... within` rule holds against its limit, for each candidate."""
    _search(con, "within", rule.within, rule.before)
    return db.frame(con, "cohort/n_dates", concept=rule.has)["n_dates"]


def mask(con: db.Connection, query: str, **params: Any) -> np.ndarray:
    """Whether each candidate is among the `row_id`s that a query returns."""
    [(n_candidates,)] = con.sql("SELECT count(*) FROM candidates").fetchall()
    is_listed = np.zeros(n_candidates, bool)
    is_listed[db.frame(con, query, **params)["row_id"].to_numpy()] = True
    return is_listed


def _search(
    con: db.Connection,
    span: str,
    within: Span | None = None,
    before: Span | None = None,
    is_by_age: bool = False,
) -> None:
    spans = {"within": (within or Span()).param, "before": (before or Span()).param}
    db.create(con, "cohort/searches", span=span, has_before=bool(before), is_by_age=is_by_age, **spans)


def _passes(con: db.Connection, rule: Rule, window: Window) -> np.ndarray:
    if rule.age:
        return mask(con, "cohort/is_of_age", youngest=rule.age.from_, oldest=rule.age.to)
    if rule.where:
        return np.logical_and.reduce([_has_value(con, name.lower(), values) for name, values in rule.where.items()])
    if rule.covers:
        in_last_year = has(con, rule.covers, "last year", is_by_age=bool(window.ages))
        return has(con, rule.covers, "first year") & in_last_year
    span = "within" if rule.within else "ever"
    is_found = has(con, str(rule.concept), span, rule.dates, within=rule.within, before=rule.before)
    return is_found if rule.has else ~is_found


def _has_value(con: db.Connection, name: str, values: tuple[str, ...]) -> np.ndarray:
    allowed = [SEXES.get(value, value) if name == "sex" else value for value in map(str.lower, values)]
    return mask(con, "cohort/has_attribute", name=name, allowed=allowed)
