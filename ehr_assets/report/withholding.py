"""Takes out, before anything is written, whatever rests on too few patients to be shown."""

from dataclasses import replace

import polars as pl

from ehr_assets.base.disclosure import SMALL, Disclosure
from ehr_assets.report.findings import CURVES, Assessment, Findings

SIDES = {
    "case": ("n_cases", "n_case_patients"),
    "other": ("n_others", "n_other_patients"),
}


def withhold(found: Findings) -> Findings:
    """Counts stay exact, for the page to mask. Names, means and shares of small groups are gone."""
    if found.disclosure.is_exact:
        return found
    tables = dict(found.tables)
    if "characteristics" in tables:
        tables["characteristics"] = _characteristics(tables["characteristics"], found.main, found.disclosure)
    if "reliance" in tables:
        tables["reliance"] = tables["reliance"].filter(pl.col("n_patients") > SMALL)
    if "bmi_classes" in tables:
        is_common = pl.col("n_rows").sum().over("bmi_class") > SMALL
        tables["bmi_classes"] = tables["bmi_classes"].filter(is_common)
    if "years" in tables:
        tables["years"] = _groups(tables["years"], found.main.sizes)
    if "drift" in tables:
        tables["drift"] = _drift(tables["drift"], tables.get("characteristics"), found)
    for name in tables.keys() & {"model_differences", "window_differences"}:
        figures = ("difference", "low", "high", "p_value", "p_adjusted")
        tables[name] = _blanked(tables[name], _is_small("n_cases"), *figures)
    population = found.population and _assessment(found.population)
    if population and population.is_withheld:
        tables.pop("population_metrics", None)
    return replace(found, main=_assessment(found.main), population=population, tables=tables)


def _is_small(*columns: str) -> pl.Expr:
    return pl.any_horizontal(pl.col(*columns).is_between(1, SMALL))


def _blanked(rows: pl.DataFrame, is_small: pl.Expr, *columns: str) -> pl.DataFrame:
    return rows.with_columns(pl.when(~is_small).then(name).alias(name) for name in columns)


def _assessment(assessed: Assessment) -> Assessment:
    """With a handful of held-out cases, a sensitivity or a curve would count them. AUROC alone stays."""
    assessed = replace(assessed, subgroups=_groups(assessed.subgroups, assessed.sizes))
    if assessed.sizes.filter(_is_small("n_case_patients", "n_other_patients"), attribute="all").is_empty():
        return assessed
    cleared = {name: getattr(assessed, name).clear() for name in CURVES}
    return replace(assessed, metrics=assessed.metrics.filter(metric="auroc"), is_withheld=True, **cleared)


def _groups(results: pl.DataFrame, sizes: pl.DataFrame) -> pl.DataFrame:
    sized = results.join(sizes, on=["attribute", "level"], maintain_order="left")
    named = sized.filter(pl.col("n_patients") > SMALL)
    is_small = _is_small("n_case_patients", "n_other_patients")
    return _blanked(named, is_small, "value", "low", "high").select(results.columns)


def _characteristics(rows: pl.DataFrame, main: Assessment, disclosure: Disclosure) -> pl.DataFrame:
    """A flag's shares, and their standardised difference, are made anew from the rounded counts."""
    # A patient can have rows on both sides, so the two counts cannot be added.
    rows = rows.filter(pl.max_horizontal("n_case_patients", "n_other_patients") > SMALL)
    is_flag, totals = pl.col("kind") == "flag", {"case": main.n_cases, "other": main.n_rows - main.n_cases}
    for side, (n_rows, n_patients) in SIDES.items():
        mean, sd, total = f"{side}_mean", f"{side}_sd", disclosure.rounded(totals[side])
        rounded = pl.Series([disclosure.rounded(n) for n in rows[n_rows]], dtype=pl.Float64)
        share = pl.lit(rounded) / pl.lit(total or None, pl.Float64)
        rows = rows.with_columns(
            pl.when(is_flag).then(share).otherwise(mean).alias(mean),
            pl.when(is_flag).then((share * (1 - share)).sqrt()).otherwise(sd).alias(sd),
        )
        rows = _blanked(rows, _is_small(n_patients) | pl.lit(not total), mean, sd)
    spread = ((pl.col("case_sd") ** 2 + pl.col("other_sd") ** 2) / 2).sqrt()
    difference = (pl.col("case_mean") - pl.col("other_mean")) / spread
    return rows.with_columns(standardised_difference=pl.when(spread > 0).then(difference))


def _drift(rows: pl.DataFrame, characteristics: pl.DataFrame | None, found: Findings) -> pl.DataFrame:
    """Drift lists the features of over 10 rows, which is enough only where a patient has one row."""
    index = found.study.cohort and found.study.cohort.index
    if index and not (index.each or index.yearly):
        return rows
    common = [] if characteristics is None else characteristics["feature"].to_list()
    return _blanked(rows, (pl.col("subject") == "feature") & ~pl.col("name").is_in(common), "name", "label")
