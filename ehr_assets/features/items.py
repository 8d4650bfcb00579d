"""What features are made from.

An *item* is a concept, a code or a group of codes. A *use* is an item over one look-back, for one shape.
"""

from dataclasses import dataclass
from typing import Any, get_args

import polars as pl

from ehr_assets.base import db
from ehr_assets.clinical.measures import MEASURES
from ehr_assets.features.grouping import group_codes
from ehr_assets.study.features import Source, Summary
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.values import Span
from ehr_assets.study.windows import Window

RECENT_SHARES = (1 / 4, 1 / 16)
"""`auto` also sees these most recent parts of each look-back."""
TALLIED = ("flag", "count", "recency", "missing")
ITEMISED = tuple(summary for summary in get_args(Summary) if summary not in TALLIED)
"""The summaries that need each row's events one by one."""
CODE_COLUMNS = ["domain", "system", "code", "name"]
ITEM_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("item", "label", "concept", "measure"), pl.String),
    **dict.fromkeys(("is_curve", "has_own_units"), pl.Boolean),
}
USE_COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("shape", "look_back", "look_back_label", "family"), pl.String),
    **dict.fromkeys(("low", "high"), pl.Float64),
    **dict.fromkeys(("is_main", "is_extra"), pl.Boolean),
    "summary": pl.List(pl.String),
}


@dataclass(frozen=True)
class Extras:
    """What only some of a study's models need."""

    has_visits: bool = False
    has_recent_look_backs: bool = False


class Plan:
    """Collects uses, and hands them to the queries as tables."""

    def __init__(self, con: db.Connection, study: PatientStudy) -> None:
        self.con, self.study = con, study
        self.spans: dict[str, Span] = {}
        self._uses = [pl.DataFrame(schema=ITEM_COLUMNS | USE_COLUMNS)]
        self._codes = [pl.DataFrame(schema=dict.fromkeys([*CODE_COLUMNS, "item"], pl.String))]
        self.ungrouped: dict[str, float] = {}
        """For each grouped domain, the share of its codes that found no group."""

    def add_table(self, window: Window, extras: Extras) -> None:
        features = self.study.features
        main = [Source(concept=features.main_measure, summaries=("last",))] if features.main_measure else []
        for source in (*features.sources, *main):
            items = self.concept_item(source.concept) if source.concept else self._domain_items(source)
            low, high = source.levels or (None, None)
            use = {"family": source.family_name, "low": low, "high": high, "summary": list(source.wanted)}
            self.add(items, "table", source.look_back, is_main=source in main, is_extra=False, **use)
            for look_back in _recent(source, window) if extras.has_recent_look_backs else ():
                self.add(items, "table", look_back, is_main=False, is_extra=True, **use)

    def add(self, items: pl.DataFrame, shape: str, look_back: str | Span = "window", **use: Any) -> None:
        key = look_back.key if isinstance(look_back, Span) else look_back
        self.spans[key] = look_back if isinstance(look_back, Span) else Span()
        label = {"window": "", "ever": " (ever)"}.get(key, f" (last {look_back})")
        row = {"shape": shape, "look_back": key, "look_back_label": label} | use
        self._uses.append(items.join(pl.DataFrame([row], USE_COLUMNS), how="cross"))

    def concept_item(self, name: str, is_raw: bool = False) -> pl.DataFrame:
        concept = self.study.concept(name)
        is_curve = name in self.study.curves and not is_raw
        row = (name, self.study.label(name), name, concept and concept.measure, is_curve, False)
        return pl.DataFrame([row], ITEM_COLUMNS, orient="row")

    def _domain_items(self, source: Source) -> pl.DataFrame:
        codes = db.frame(self.con, "features/domain_codes", domain=source.domain)
        by_loinc = {f"LOINC:{code}": name for name, measure in MEASURES.items() for code in measure.loinc}
        measure = pl.col("key").replace_strict(by_loinc, default=None, return_dtype=pl.String)
        codes = codes.with_columns(measure=pl.when(pl.col("domain") == "measurement").then(measure))
        if source.group:
            codes = group_codes(codes, self.con.sql("FROM code_links").pl())
            is_grouped = codes.unique(["key", "group"])["group"].is_not_null()
            self.ungrouped[str(source.domain)] = (
                float(1 - is_grouped.sum() / max(len(is_grouped), 1)) if len(codes) else 0.0
            )
        else:
            codes = codes.with_columns(group=pl.lit(None, pl.String), group_label=pl.lit(None, pl.String))
        labels = {name: each.label for name, each in MEASURES.items()}
        measure_label = pl.col("measure").replace_strict(labels, default=None, return_dtype=pl.String)
        codes = codes.with_columns(
            item=pl.col("domain") + ":" + pl.coalesce("measure", "group", "key"),
            label=pl.coalesce(measure_label, "group_label", "name", "code"),
        )
        self._codes.append(codes.select(*CODE_COLUMNS, "item"))
        items = codes.group_by("item").agg(pl.col("label", "measure").min())
        own_units = pl.col("measure").is_null() & (source.domain == "measurement")
        items = items.with_columns(concept=pl.lit(None, pl.String), is_curve=False, has_own_units=own_units)
        return items.select(*ITEM_COLUMNS)

    def register(self, has_visits: bool = False) -> None:
        """Defines `items`, `item_codes`, `uses`, `use_summaries` and `look_backs`."""
        wanted = pl.concat(self._uses).with_columns(item_id=pl.col("item").rank("dense").cast(pl.Int32))
        items = wanted.select("item_id", *ITEM_COLUMNS).unique("item_id")

        def wants(*summaries: str) -> pl.Expr:
            return pl.any_horizontal(pl.col("summary").list.contains(summary) for summary in summaries)

        def normal(end: int, column: str) -> pl.Expr:
            own = {name: each.levels[end] for name, each in MEASURES.items() if each.levels}
            built_in = pl.col("measure").replace_strict(own, default=None, return_dtype=pl.Float64)
            return pl.when(wants("level")).then(pl.coalesce(column, built_in))

        spans = self.spans or {"window": Span()}
        look_back_ids = {key: number for number, key in enumerate(spans)}
        is_in_visits = wants("flag", "count", "level", "category") & ~pl.col("is_extra") & has_visits
        uses = (
            wanted.group_by("item_id", "look_back", "shape", maintain_order=True)
            .agg(
                pl.col("look_back_label", "family", "measure").first(),
                pl.col("low", "high", "is_main").max(),
                pl.col("is_extra").min(),
                pl.col("summary").list.explode().drop_nulls().unique(),
            )
            .with_columns(
                use_id=pl.int_range(pl.len(), dtype=pl.Int32),
                low=normal(0, "low"),
                high=normal(1, "high"),
                wants_text=wants("category"),
                look_back_id=pl.col("look_back").replace_strict(look_back_ids, return_dtype=pl.Int32),
                is_in_visits=is_in_visits,
                is_tallied=wants(*TALLIED),
                is_itemised=(pl.col("shape") != "table") | is_in_visits | wants(*ITEMISED),
            )
        )
        tables = {
            "items": items,
            "item_codes": pl.concat(self._codes).unique().join(items.select("item", "item_id"), on="item"),
            "uses": uses.drop("summary", "measure"),
            "use_summaries": uses.select("use_id", "summary").explode("summary"),
            "look_backs": pl.DataFrame(
                [
                    {"look_back": key, "look_back_id": look_back_ids[key], "span": span.param}
                    for key, span in spans.items()
                ]
            ),
        }
        for name, table in tables.items():
            db.keep(self.con, name, table)


def _recent(source: Source, window: Window) -> list[str | Span]:
    if source.look_back == "ever":
        return ["window", *_recent(source.model_copy(update={"look_back": "window"}), window)[:1]]
    whole = source.look_back if isinstance(source.look_back, Span) else window.length
    return [whole.scale_duration(share) for share in RECENT_SHARES]
