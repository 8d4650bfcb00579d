"""How each factor of the simulation bears on each model."""

from collections.abc import Iterator

import polars as pl

from ehr_assets.report.findings import SimulationFindings
from ehr_assets.report.page import Block, Figure, Text
from ehr_assets.report.rankings import Grid, heat_grids
from ehr_assets.report.wording import capital, listed, number

CEILING = "Ceiling"

FACTORS = ("effect", "dispersion", "missingness", "irregularity", "imbalance", "overlap")


def _two_digits(value: float) -> str:
    return number(value, 2)


def _grid(title: str, means: pl.DataFrame, models: list[str]) -> Grid:
    """From `model`, `level`, `auc` and `ceiling_auc`."""
    values = {(model, level): auc for model, level, auc in means.select("model", "level", "auc").iter_rows()}
    ceilings = means.group_by("level", maintain_order=True).agg(pl.col("ceiling_auc").mean())
    values |= {(CEILING, level): auc for level, auc in ceilings.iter_rows()}
    return Grid(title, [CEILING, *models], ceilings["level"].to_list(), values)


def by_factor(found: SimulationFindings) -> Iterator[Block]:
    every, models = found.tables["by_factor"], found.tables["ranking"]["model"].to_list()
    if every.is_empty():
        return
    varied = every.filter(pl.col("level").n_unique().over("kind", "factor") > 1)
    if fixed := [name for name in FACTORS if name not in varied["factor"]]:
        yield Text(
            f"So far each kind of cohort has been run at one level of {listed(fixed)}. "
            "Results by level will appear as more conditions finish."
        )
    if len(varied) and found.n_finished < found.n_conditions:
        yield Text("Until the whole grid is finished, the levels of one factor may differ in others too.")
    kinds = _grid("Classes differ in", every.filter(factor="kind"), models)
    gaps = _gaps(found)
    yield Figure(
        "by_kind",
        "Mean test AUC by kind of cohort",
        heat_grids([kinds], number),
        {"by_factor": every},
        "Models are in order of rank, and darker is higher. The ceiling is the best that any model could expect.",
    )
    for (kind,), own in varied.group_by("kind", maintain_order=True):
        short = own.with_columns(pl.col("level").str.replace(r"-\d+%$", "%"))
        parts = short.partition_by("factor", as_dict=True)
        drawn = [_grid(capital(str(name).replace("_", " ")), rows, models) for (name,), rows in parts.items()]
        yield Figure(
            f"by_factor_{kind}",
            f"Mean test AUC by each factor, where classes differ in {kind}",
            heat_grids(drawn, _two_digits),
            note=(
                "Imbalance is cases per control. Overlap is the share of series "
                "in the range common to both classes, in bands of 10%."
            ),
        )
    yield from _effect_and_dispersion(found, models[0])
    by_kind = [
        Grid(
            f"{capital(str(kind))}: share missing",
            models,
            [f"{share:.0%}" for share in own["missingness"].unique().sort()],
            {(model, f"{share:.0%}"): gap for model, _, share, gap in own.iter_rows()},
        )
        for (kind,), own in gaps.group_by("kind", maintain_order=True)
    ]
    note = "Training AUC less test AUC. Darker is more overfitted."
    svg = heat_grids(by_kind, number)
    yield Figure("train_test_gap", "The train-test gap by missingness", svg, {"train_test_gap": gaps}, note)


def _gaps(found: SimulationFindings) -> pl.DataFrame:
    keys = ("model", "kind", "missingness")
    gap = (pl.col("train_auc") - pl.col("auc")).mean()
    return found.tables["metrics"].group_by(keys).agg(train_test_gap=gap).sort("kind", "missingness", "model")


def _effect_and_dispersion(found: SimulationFindings, model: str) -> Iterator[Block]:
    every = found.tables["by_effect_and_dispersion"]
    own = every.filter(model=model)
    if not own.select("kind", "missingness").is_duplicated().any():
        return
    effects = [f"{each:g}" for each in own["effect"].unique().sort()]
    rows = [f"Dispersion {each:g}" for each in own["dispersion"].unique().sort()]
    grids = [
        Grid(
            f"{capital(str(kind))}, {missing:.0%} missing",
            rows,
            effects,
            {
                (f"Dispersion {row['dispersion']:g}", f"{row['effect']:g}"): row["auc"]
                for row in part.iter_rows(named=True)
            },
        )
        for (kind, missing), part in own.group_by("kind", "missingness", maintain_order=True)
    ]
    yield Figure(
        "by_effect_and_dispersion",
        f"Mean test AUC of {model} by effect (across) and dispersion (down)",
        heat_grids(grids, _two_digits),
        {"by_effect_and_dispersion": every},
        "An empty cell is not finished. The saved table has every model.",
    )
