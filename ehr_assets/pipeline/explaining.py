"""Everything behind one patient's place in a study. Unlike a report, this is patient-level by request."""

from datetime import date

import numpy as np
import polars as pl

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Inputs
from ehr_assets.features.arrays import load_inputs
from ehr_assets.models.fitted import Fitted
from ehr_assets.models.splits import CHOICE
from ehr_assets.pipeline import fits
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.session import Session
from ehr_assets.pipeline.steps_of_study import shapes_of

N_CONTRIBUTIONS = 15
LEFT_OUT = "Left out. Does not meet: "


class Case:
    """One patient in one window of a study."""

    def __init__(self, session: Session, name: str, patient_id: str, window_key: str | None) -> None:
        self.session, self.study = session, session.graph.patient_study(name)
        freshness = Freshness(session, is_lenient=True)
        chosen = freshness.current(session.graph.step(name, "comparison"))
        cohorts = freshness.current_partitions(session.graph.step(name, "cohort"))
        key = window_key or (chosen and chosen.facts["window_key"]) or next(iter(cohorts), "its windows")
        if key not in cohorts:
            raise UserError(f"{name} has no current cohort for {key}. `ehr-assets run {name}` makes it.")
        self.window, self.chosen_model = self.study.window_by_key[key], chosen and chosen.facts["model"]
        outputs = {
            step.name: freshness.current(step, key if step.partitions else None) for step in session.graph.chain(name)
        }
        self.outputs = {step: output for step, output in outputs.items() if output}
        self.is_them = pl.col("patient_id") == patient_id
        if self.theirs("events", "patients").is_empty():
            raise UserError("No patient with that id passed QC. Check its spelling, and the view rejected_rows.")
        self.rows = self.theirs("cohort", "cohort").sort("index_time")

    def theirs(self, step: str, table: str) -> pl.DataFrame:
        return self.outputs[step].scan(table).filter(self.is_them).collect()

    def selection(self) -> pl.DataFrame:
        attrition, verdicts = self.outputs["cohort"].read("attrition"), self.theirs("cohort", "verdicts")
        if "matches" in self.outputs:
            verdicts = pl.concat([verdicts, self.theirs("matches", "onsets").drop_nulls("failed_step")], how="diagonal")
        if verdicts.is_empty():
            also = ". Not drawn as a control" if "matches" in self.outputs else ""
            return pl.DataFrame({"verdict": [LEFT_OUT + attrition["rule"][1] + also]})
        rules = attrition.select(failed_step="step", verdict=LEFT_OUT + pl.col("rule"))
        failed = verdicts.join(rules, on="failed_step").select("index_time", "cutoff", "verdict")
        kept = self.rows.select("index_time", "cutoff", "label", "weight", verdict=pl.lit("Included: meets every rule"))
        return pl.concat([failed, kept], how="diagonal").sort("index_time")

    def matched_sets(self) -> pl.DataFrame:
        sets = (
            self.outputs["matches"].read("matches").join(self.theirs("matches", "matches"), on="match_set", how="semi")
        )
        return sets.sort("match_set", "label", "patient_id", descending=[False, True, False])

    def events(self, row: pl.DataFrame) -> pl.DataFrame:
        with self.session.connect() as con:
            self.outputs["events"].mount(con, "events")
            return db.frame(con, "pipeline/window_events", **row.row(0, named=True))

    def scores(self, row: pl.DataFrame) -> pl.DataFrame:
        scores = self.theirs("predictions", "predictions").join(row, on="index_time", how="semi")
        return (
            scores.filter(pl.col("repeat") == 0)
            .select("model", "fold", "score", "threshold")
            .unique(maintain_order=True)
        )

    def behind(self, row: pl.DataFrame, model: str) -> tuple[list[Fitted], Inputs]:
        """The fits that scored the row: its fold's, or all of them under a hold-out. A training row gets the last."""
        made = self.outputs["models"].read("models").filter(pl.col("repeat") == 0, pl.col("fold") != CHOICE)
        if model not in made["model"]:
            raise UserError(
                f"There is no fitted model '{model}'. Choose from {', '.join(made['model'].unique().sort())}."
            )
        made, folds = made.filter(pl.col("model") == model), self.scores(row)["fold"]
        own = made.filter(pl.col("fold").is_in(folds.implode()))
        made = own if len(own) else made if len(folds) else made.tail(1)
        inputs = load_inputs(self.outputs["features"].folder, self.study, self.window, row, shapes_of(self.study))
        return [Fitted.load(self.session.objects.root / fit) for fit in made["fit"]], inputs

    def contributions(self, row: pl.DataFrame, model: str) -> pl.DataFrame:
        models, inputs = self.behind(row, model)
        table = inputs.table
        assert table is not None
        labels = {feature.name: feature.label for feature in table.features}
        values = {
            table.features[i].name: float(value)
            for i, value in zip(table.values.indices, table.values.data, strict=True)
        }
        totals: dict[str, float] = {}
        for fitted in models:
            for name, part in fitted.model.contributions(fitted.inputs(inputs)).items():
                totals[name] = totals.get(name, 0) + float(part[0]) / len(models)
        largest = sorted((name for name in totals if totals[name]), key=lambda name: -abs(totals[name]))[
            :N_CONTRIBUTIONS
        ]
        listed = [(labels.get(name, name), values.get(name), totals[name]) for name in largest]
        return pl.DataFrame(
            listed, {"feature": pl.String, "value": pl.Float64, "contribution": pl.Float64}, orient="row"
        )


def explain(
    session: Session, name: str, patient_id: str, window_key: str | None, model: str | None
) -> dict[str, pl.DataFrame]:
    """Tables by title. The events and the score are those of the patient's latest row."""
    case = Case(session, name, patient_id, window_key)
    tables = {f"Selection in {case.window.key}": case.selection()}
    if "matches" in case.outputs:
        tables["Matched sets"] = case.matched_sets()
    if len(row := case.rows.tail(1)):
        tables["Events in the latest window"] = case.events(row)
        if "predictions" in case.outputs and not case.outputs["models"].facts["reason"]:
            model = model or case.chosen_model or case.outputs["models"].facts["models"][-1]
            scores = tables["Held-out scores"] = case.scores(row)
            caveat = "" if len(scores) else " (a training row, so it has no held-out score)"
            tables[f"What drove {model}{caveat}"] = case.contributions(row, model)
    return tables


def attention_weights(
    session: Session, name: str, patient_id: str, index_time: date | None, window_key: str | None
) -> pl.DataFrame:
    case = Case(session, name, patient_id, window_key)
    row = case.rows.filter(
        pl.col("index_time").cast(pl.Date) == pl.lit(index_time).cast(pl.Date) if index_time else True
    ).tail(1)
    titles = [choice.title for choice in case.study.models if choice.model == "attention"]
    if row.is_empty() or not titles or "predictions" not in case.outputs:
        raise UserError(f"{name} has no prediction by an attention model for that patient and index.")
    models, inputs = case.behind(row, titles[0])
    assert inputs.series is not None
    answers, values = [fits.attention(fitted, inputs) for fitted in models], inputs.series.values[0]
    columns = {feature.name: values[:, i] for i, feature in enumerate(inputs.series.features)}
    weights = {kind: np.mean([each[kind][0] for each in answers], axis=0) for kind in answers[0]}
    return pl.DataFrame({"steps_back": np.arange(len(values))[::-1]} | columns | weights).fill_nan(None)
