"""A study's labels and predictions in the MEDS schemas."""

from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

from ehr_assets.base import seeds
from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.session import Session


def export_meds(session: Session, name: str, folder: Path) -> list[Path]:
    """For each current window: `labels.parquet` and `predictions/<model>.parquet`. Returns the files."""
    session.graph.patient_study(name)
    freshness = Freshness(session, is_lenient=True)
    cohorts, predictions = (
        freshness.current_partitions(session.graph.step(name, step)) for step in ("cohort", "predictions")
    )
    clean = freshness.current(session.graph.steps["events"])
    if not (cohorts and clean):
        raise UserError(f"{name} has no current cohort. `ehr-assets run {name}` makes it.")
    subjects = _subjects(clean.read("patients")["patient_id"])
    tables = {folder / "subjects.parquet": subjects}
    for key, output in cohorts.items():
        rows = output.read("cohort")
        tables[folder / key / "labels.parquet"] = _labels(rows, subjects)
        if key in predictions:
            scored = predictions[key].read("predictions").filter(pl.col("repeat") == 0)
            scored = scored.join(
                rows.select("patient_id", "index_time", "cutoff").unique(), on=["patient_id", "index_time"]
            )
            predicted = {
                "predicted_boolean_value": pl.col("score") >= pl.col("threshold"),
                "predicted_boolean_probability": pl.col("score").cast(pl.Float32),
            }
            for (model,), each in scored.partition_by("model", as_dict=True).items():
                tables[folder / key / "predictions" / f"{model}.parquet"] = _labels(each, subjects, **predicted)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path, table in tables.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(table.to_arrow(), path)
    return list(tables)


def _subjects(ids: pl.Series) -> pl.DataFrame:
    """MEDS wants integers. Ids that are integers stay, so a MEDS extract's own subjects still match."""
    numbers = ids.cast(pl.Int64, strict=False)
    if not numbers.cast(pl.String).equals(ids):
        numbers = pl.Series((seeds.hashes(0, "subject", ids=ids) >> 1).astype("int64"))
    return pl.DataFrame({"patient_id": ids, "subject_id": numbers}).sort("subject_id")


def _labels(rows: pl.DataFrame, subjects: pl.DataFrame, **more: pl.Expr) -> pl.DataFrame:
    """MEDS's prediction time is the last moment whose data may be used, which is our cutoff."""
    labelled = rows.join(subjects, on="patient_id").select(
        "subject_id", prediction_time="cutoff", boolean_value=pl.col("label") == 1, **more
    )
    return labelled.sort("subject_id", "prediction_time")
