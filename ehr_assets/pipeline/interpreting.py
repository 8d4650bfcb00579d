"""Where an attention model looks, among the rows on which it and a comparator agree or differ."""

from pathlib import Path

import numpy as np
import polars as pl

from ehr_assets.base.disclosure import SMALL
from ehr_assets.base.shapes import Inputs
from ehr_assets.models.contract import Budget
from ehr_assets.pipeline import executors, fits
from ehr_assets.pipeline.evaluating import at_reference
from ehr_assets.pipeline.modelling import stored_sample
from ehr_assets.pipeline.step import Task, save
from ehr_assets.pipeline.validating import held_out
from ehr_assets.store.objects import Facts

N_BINS = 27
"""Steps are pooled into about this many bins, so that each mean rests on enough patients."""
WEIGHTS = ("self_attention", "cross_attention")
COLUMNS = {
    "group": pl.String,
    "steps_back": pl.Int64,
    "n_patients": pl.Int64,
    "n_group_rows": pl.Int64,
} | dict.fromkeys(("value", *WEIGHTS), pl.Float64)


def interpret(task: Task, folder: Path) -> Facts:
    task = at_reference(task)
    assert task.study.interpret
    attention, comparator = task.study.interpret
    _, sample = stored_sample(task)
    series, models = sample.inputs.series, task.inputs["models"]
    assert series is not None
    fitted = models.read("models").filter(pl.col("repeat") == 0)
    scores = held_out(fitted, models.read("scores"), False).with_columns(
        is_flagged=pl.col("score") >= pl.col("threshold")
    )
    mine, theirs = (scores.filter(pl.col("model") == model) for model in (attention, comparator))
    rows = mine.join(theirs, on=["fold", "row"], maintain_order="left")
    rows = rows.with_columns(label=sample.labels[rows["row"].to_numpy()]).with_columns(
        group=_group(attention, comparator)
    )
    folds = rows.drop_nulls("group").partition_by("fold", as_dict=True)

    choice = next(choice for choice in task.study.models if choice.title == attention)
    stored = dict(fitted.filter(pl.col("model") == attention).select("fold", "fit").iter_rows())
    jobs = (
        fits.Job(
            choice,
            sample.take(np.arange(0)),
            Budget(),
            {"": (fits.attention, Inputs(series=series.take(each["row"].to_numpy())))},
            stored=stored[fold],
        )
        for (fold,), each in folds.items()
    )
    outputs = executors.run(task.session, jobs, len(folds))
    n_steps = series.values.shape[1]
    size, cells = -(-n_steps // N_BINS), []
    for each, output in zip(folds.values(), outputs, strict=True):
        at, weights = each["row"].to_numpy(), fits.answers(output)
        values = series.values[at, :, 0]
        row, step = np.nonzero(~np.isnan(values))
        seen = {
            "group": each["group"][row],
            "row": at[row],
            "patient_id": sample.patient_ids[at[row]].astype(str),
            "value": values[row, step],
        }
        cells.append(
            pl.DataFrame(
                seen
                | {"steps_back": (n_steps - 1 - step) // size * size}
                | {name: weights[name][row, step] for name in WEIGHTS}
            )
        )
    return save(
        folder,
        {"interpretation": _means(cells, task.disclosure.is_exact)},
        steps_per_bin=size,
        uses=[output.fingerprint for output in outputs],
    )


def _group(attention: str, comparator: str) -> pl.Expr:
    mine, theirs, is_case = pl.col("is_flagged"), pl.col("is_flagged_right"), pl.col("label") == 1
    groups = {
        "Both true positive": is_case & mine & theirs,
        "Both true negative": ~is_case & ~mine & ~theirs,
        f"Case caught only by {attention}": is_case & mine & ~theirs,
        f"Case caught only by {comparator}": is_case & ~mine & theirs,
    }
    return pl.coalesce(pl.when(is_in).then(pl.lit(name)) for name, is_in in groups.items())


def _means(cells: list[pl.DataFrame], is_exact: bool) -> pl.DataFrame:
    """Means over the observed steps of each bin. A bin with few patients is left out."""
    if not cells:
        return pl.DataFrame(schema=COLUMNS)
    means = (
        pl.concat(cells)
        .with_columns(n_group_rows=pl.col("row").n_unique().over("group"))
        .group_by("group", "steps_back", "n_group_rows")
        .agg(
            pl.col("value", *WEIGHTS).cast(pl.Float64).mean().round(6),
            n_patients=pl.col("patient_id").n_unique(),
        )
    )
    shown = means.filter(pl.col("n_patients") > (0 if is_exact else SMALL))
    return shown.select(*COLUMNS).cast(pl.Schema(COLUMNS)).sort("group", "steps_back")
