"""Turns stored features into the arrays that models take."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from ehr_assets.base import db
from ehr_assets.base.shapes import Feature, Inputs, Series, Table, Visits
from ehr_assets.features.build import steps
from ehr_assets.study.schema import PatientStudy
from ehr_assets.study.windows import Window


def load_inputs(
    folder: Path, study: PatientStudy, window: Window, rows: pl.DataFrame, shapes: Collection[str]
) -> Inputs:
    """The features of `rows` (patient_id, cutoff), in their order. The table always comes."""
    stored = db.scan(folder / "rows.parquet").collect()
    dictionary = db.scan(folder / "dictionary.parquet").collect()
    features = tuple(
        Feature(row["feature"], row["label"], row["family"], row["kind"], row["is_baseline"], row["is_extra"])
        for row in dictionary.iter_rows(named=True)
    )
    column = pl.col("feature").cast(pl.Enum(dictionary["feature"])).to_physical().cast(pl.Int32)

    cells = db.scan(folder / "table").select("row_id", column, pl.col("value").cast(pl.Float32)).collect()
    table = Table(
        _matrix(cells["value"].to_numpy(), cells["row_id"], cells["feature"], len(stored), features), features
    )
    inputs = Inputs(
        table,
        _series(folder, study, window, len(stored)) if "series" in shapes and study.features.series else None,
        _visits(db.scan(folder / "visits").with_columns(column).collect(), cells, table)
        if "visits" in shapes
        else None,
    )
    positions = rows.join(stored, on=["patient_id", "cutoff"], how="left", maintain_order="left")["row_id"]
    return inputs.take(positions.to_numpy())


def _matrix(
    values: np.ndarray, rows: pl.Series, columns: pl.Series, n_rows: int, features: tuple[Feature, ...]
) -> sparse.csr_array:
    positions = (rows.cast(pl.Int32).to_numpy(), columns.to_numpy())
    return sparse.csr_array((values, positions), (n_rows, len(features)))


def _series(folder: Path, study: PatientStudy, window: Window, n_rows: int) -> Series:
    grid = study.features.series
    assert grid
    measures = list(dict.fromkeys(grid.measures))
    cells = db.scan(folder / "series").with_columns(pl.col("measure").cast(pl.Enum(measures)).to_physical()).collect()
    values = np.full((n_rows, steps(grid, window)["n_steps"], len(measures)), np.nan, np.float32)
    row, back, measure, value = (cells[name].to_numpy() for name in ("row_id", "steps_back", "measure", "value"))
    values[row, -1 - back, measure] = value
    features = tuple(Feature(name, study.label(name), _family(study, name)) for name in measures)
    return Series(interpolate(values) if grid.interpolate else values, features)


def _family(study: PatientStudy, concept: str) -> str:
    return next((source.family_name for source in study.features.sources if source.concept == concept), concept)


def interpolate(values: np.ndarray) -> np.ndarray:
    """Fills each inner gap along the steps with a straight line. Gaps at either end stay."""
    n_steps = values.shape[1]
    step = np.arange(n_steps, dtype=np.int32)[None, :, None]
    is_known = ~np.isnan(values)
    before = np.maximum.accumulate(np.where(is_known, step, 0), axis=1)
    after = np.minimum.accumulate(np.where(is_known, step, n_steps - 1)[:, ::-1], axis=1)[:, ::-1]
    left, right = np.take_along_axis(values, before, 1), np.take_along_axis(values, after, 1)
    return (left + (right - left) * (step - before) / np.maximum(after - before, 1)).astype(np.float32)


def _visits(flags: pl.DataFrame, cells: pl.DataFrame, table: Table) -> Visits:
    """Every visit also carries the row's demographic flags."""
    visits = flags.select("row_id", "days_before_cutoff").unique()
    visits = visits.sort("row_id", "days_before_cutoff", descending=[False, True]).with_row_index("visit")
    fixed = [
        i for i, feature in enumerate(table.features) if feature.domain == "demographics" and feature.kind == "flag"
    ]
    entries = pl.concat(
        [
            flags.join(visits, on=["row_id", "days_before_cutoff"]).select("visit", "feature"),
            cells.filter(pl.col("feature").is_in(fixed)).join(visits, on="row_id").select("visit", "feature"),
        ]
    )
    values = _matrix(
        np.ones(len(entries), np.float32), entries["visit"], entries["feature"], len(visits), table.features
    )
    values.data[:] = 1
    offsets = np.searchsorted(visits["row_id"].to_numpy(), np.arange(len(table) + 1))
    return Visits(values, offsets, visits["days_before_cutoff"].to_numpy().astype(np.float32), table.features)
