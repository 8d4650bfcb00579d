"""Results as Polars frames, and stored models, for notebooks."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.publishing import publish
from ehr_assets.pipeline.session import Session
from ehr_assets.store import catalog
from ehr_assets.store.home import Home

if TYPE_CHECKING:
    from ehr_assets.base.shapes import Inputs
    from ehr_assets.pipeline.releasing import StoredModel

EVALUATION = (
    "metrics",
    "roc",
    "precision_recall",
    "calibration",
    "decision",
    "thresholds",
    "subgroups",
    "years",
    "model_differences",
    "characteristics",
)


class Results:
    """A home's current results. Counts here are exact, as in the catalog."""

    def __init__(self, home: Path | str | None = None) -> None:
        self.home = Home.open(home)

    def sql(self, query: str) -> pl.DataFrame:
        """Queries the catalog."""
        if not catalog.is_in_place(self.home):
            publish(Session(self.home))
        with catalog.connect(self.home) as con:
            return con.sql(query).pl()

    def table(self, study: str, name: str) -> pl.DataFrame:
        """One of a study's views, such as `cohort`, or an evaluation table, such as `roc` or `calibration`."""
        session = Session(self.home)
        steps = [step for step in session.graph.chain(study) if step.study]
        if any(name in step.views for step in steps):
            if self.sql(f"FROM duckdb_views() WHERE schema_name = '{study}' AND view_name = '{name}'").is_empty():
                raise _not_made(study, name)
            return self.sql(f'FROM "{study}"."{name}"')
        if name not in EVALUATION:
            known = sorted({*EVALUATION, *(view for step in steps for view in step.views)})
            raise UserError(f"{study} has no table '{name}'. Choose from {', '.join(known)}.")
        session.graph.patient_study(study)
        outputs = Freshness(session, is_lenient=True).current_partitions(session.graph.step(study, "metrics"))
        if not outputs:
            raise _not_made(study, name)
        return pl.concat(
            each.read(name).select(pl.lit(key).alias("window_key"), pl.all()) for key, each in outputs.items()
        )

    def model(self, study: str, version: int | None = None) -> "StoredModel":
        """The model in use, or that version. `predict` takes what `inputs` returns."""
        from ehr_assets.pipeline.releasing import StoredModel

        return StoredModel.load(self.home, study, version)

    def inputs(self, study: str, rows: pl.DataFrame, version: int | None = None) -> "Inputs":
        """A model's features for any `patient_id` and `index_time`, through the same gate as in training."""
        from ehr_assets.pipeline.scoring import inputs_at

        return inputs_at(Session(self.home, is_trial=True).on_clean_tables(study), self.model(study, version), rows)

    def score(self, study: str, as_of: date | str | None = None, version: int | None = None) -> pl.DataFrame:
        """Every patient's risk on `as_of`, a date or its ISO text, or the reason why they have none."""
        from ehr_assets.pipeline.scoring import score

        as_of = date.fromisoformat(as_of) if isinstance(as_of, str) else as_of
        model = self.model(study, version)
        return score(Session(self.home, is_trial=True).on_clean_tables(study), model, as_of)[0]

    def explain(
        self, study: str, patient_id: str, window: str | None = None, model: str | None = None
    ) -> dict[str, pl.DataFrame]:
        """Why a patient is in or out, and what drove their score: tables by title."""
        from ehr_assets.pipeline.explaining import explain

        return explain(Session(self.home), study, patient_id, window, model)

    def attention(
        self, study: str, patient_id: str, index_time: date | None = None, window: str | None = None
    ) -> pl.DataFrame:
        """The value and both attention weights at each step, for one prediction: by default the patient's latest."""
        from ehr_assets.pipeline.explaining import attention_weights

        return attention_weights(Session(self.home), study, patient_id, index_time, window)


def _not_made(study: str, name: str) -> UserError:
    return UserError(f"{study}.{name} has no current result. `ehr-assets run {study}` makes it.")
