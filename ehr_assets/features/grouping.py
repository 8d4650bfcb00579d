"""Groups diagnoses and drugs, so that a model sees hundreds of features and not thousands of codes."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from ehr_assets.base import db
from ehr_assets.clinical import ccs
from ehr_assets.clinical.drugs import ingredient_from_name


class Group(NamedTuple):
    id: str
    label: str


class Parent(NamedTuple):
    system: str
    code: str
    name: str


def group_codes(codes: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """Adds `group` and `group_label` to (domain, system, code, name). Both are null where there is no group.

    A row's group depends on that row and the links alone.
    """
    with db.connect() as con:
        keys = _keys(con, codes, "domain")
        grouper = _Grouper(links.with_columns(code=_keys(con, links, "'diagnosis'")))
    rows = codes.select("domain", "system", keys, "name").iter_rows()
    groups = [grouper.group(*row) or (None, None) for row in rows]
    found = pl.DataFrame(groups, {"group": pl.String, "group_label": pl.String}, orient="row")
    return codes.with_columns(found)


def _keys(con: db.Connection, rows: pl.DataFrame, domain: str) -> pl.Series:
    """Each row's code in the spelling under which codes are compared."""
    text = rows.select(pl.col("^(domain|system|code)$").cast(pl.String)).with_row_index("position")
    keyed = con.from_arrow(text.to_arrow()).order("position")
    return keyed.project(f"code_key({domain}, system, code) AS key").pl().to_series()


class _Grouper:
    def __init__(self, links: pl.DataFrame) -> None:
        self.parents: dict[tuple[str, str, str], list[Parent]] = defaultdict(list)
        rows = links.filter(pl.col("relation") != "is_a").select(
            "relation",
            "system",
            "code",
            "parent_system",
            "parent_code",
            pl.coalesce("parent_name", "parent_code").alias("label"),
        )
        for relation, system, code, *parent in rows.iter_rows():
            self.parents[relation, system, code].append(Parent(*parent))
        self.class_of_icd9 = {
            code: self._class([(system, code)]) for _, system, code in self.parents if system == "ICD9CM"
        }

    def group(self, domain: str, system: str, code: str, name: str | None) -> Group | None:
        if domain == "diagnosis":
            return self._class([(system, code)]) or self._by_way_of_icd9(system, code)
        if domain == "medication":
            return self._class([(system, code)]) or self._by_way_of_ingredient(system, code, name)
        return None

    def _class(self, codes: Iterable[tuple[str, str]]) -> Group | None:
        """Of several classes, the first by code, so that the order of the links does not matter."""
        classes = [each for system, code in codes for each in self.parents.get(("class", system, code), ())]
        if not classes:
            return None
        first = min(classes)
        return Group(f"class:{first.system}:{first.code}", first.name)

    def _by_way_of_icd9(self, system: str, code: str) -> Group | None:
        """A code that stands for several has a group only if they all share it."""
        if system not in ("ICD9CM", "ICD10CM"):
            return None
        candidates = ccs.icd9_codes(system, code)
        if supplied := _agreed(map(self.class_of_icd9.get, candidates)):
            return supplied
        category = _agreed(map(ccs.categories().get, candidates))
        return Group(f"ccs:{category[0]}", category[1]) if category else None

    def _by_way_of_ingredient(self, system: str, code: str, name: str | None) -> Group | None:
        linked = self.parents.get(("ingredient", system, code), [])
        # A drug that has only a name has that name for its code, in events and in a site's class table.
        name = name or (code if system == "local" else "")
        from_links = " / ".join(sorted({parent.name.lower() for parent in linked}))
        ingredient = from_links or ingredient_from_name(name)
        return (
            self._class([("local", name.upper())])
            or self._class((parent.system, parent.code.upper()) for parent in linked)
            or self._class(("local", each.upper()) for each in (ingredient or "").split(" / "))
            or (Group(f"ingredient:{ingredient}", ingredient) if ingredient else None)
        )


def _agreed[T](answers: Iterable[T | None]) -> T | None:
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None
