"""Gathers a study's tables and facts, and hands them to the report stage."""

import re
from dataclasses import fields
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import polars as pl

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.models.registry import MODELS
from ehr_assets.pipeline.evaluating import SUBGROUPS, at_reference
from ehr_assets.pipeline.modelling import with_rows
from ehr_assets.pipeline.publishing import copy_report
from ehr_assets.pipeline.releasing import StoredModel
from ehr_assets.pipeline.scoring import validate_externally
from ehr_assets.pipeline.selecting import describe
from ehr_assets.pipeline.step import Task
from ehr_assets.pipeline.validating import held_out
from ehr_assets.pipeline.versions import Versions
from ehr_assets.report import drawing, page, thumbnails
from ehr_assets.report.findings import CURVES, Assessment, Extract, Findings, SimulationFindings
from ehr_assets.report.simulation_page import ceiling_thumbnail, simulation_page
from ehr_assets.report.study_page import external_page, study_page
from ehr_assets.report.withholding import withhold
from ehr_assets.store.objects import Facts, Output

if TYPE_CHECKING:
    from ehr_assets.pipeline.session import Session

ASSESSED = ("metrics", "subgroups", *CURVES)
TABLES = {
    "phenotypes": ("phenotypes",),
    "matches": ("set_sizes",),
    "models": ("reliance",),
    "metrics": ("characteristics", "bmi_classes", "years", "model_differences"),
    "comparison": ("comparison", "window_differences"),
    "experiments": ("experiments", "density"),
    "interpretation": ("interpretation",),
    "risk_scores": ("drift",),
}
"""What the report reads of each step. None of these tables has a row for a patient."""


def report_study(task: Task, folder: Path) -> Facts:
    found = _findings(at_reference(task))
    card = page.write(study_page(found), task.disclosure, folder)
    shown = (safe := withhold(found)).population or safe.main
    thumbnails.roc_and_calibration(
        shown.roc, shown.calibration, folder / "roc_and_calibration.png", drawing.styles_of(found.models)
    )
    return _published(task, card, task.inputs["events"].facts["origin"])


def report_simulation(task: Task, folder: Path) -> Facts:
    ranked = task.inputs["ranking"]
    found = SimulationFindings(
        task.simulation,
        task.profile,
        {name: ranked.read(name) for name in ranked.n_rows},
        ranked.facts["conditions_finished"],
        ranked.facts["conditions"],
        [choice.title for choice in task.simulation.models if not MODELS[choice.model].is_network],
        {"ranking": ranked.fingerprint},
    )
    # Its counts are of fits and conditions, and none is of patients.
    card = page.write(simulation_page(found), Disclosure(is_exact=True), folder)
    ceiling_thumbnail(found, folder / "distance_to_ceiling.png")
    return _published(task, card, None)


def report_external(session: Session, model: StoredModel, name: str) -> tuple[pl.DataFrame, Path]:
    """A stored model's metrics on the session's extract, and the path of their report."""
    task = session.on_clean_tables(model.study.name)
    selection, tables = validate_externally(task, model)
    rows = pl.DataFrame({"row": pl.int_range(len(selection.cohort), dtype=pl.UInt32, eager=True)})
    described = with_rows(task, rows.with_columns(fold=pl.lit("external")), selection.cohort)
    found = Findings(
        study=model.study,
        profile=task.profile,
        disclosure=task.disclosure,
        extract=_extract(task),
        window=model.window,
        model=model.card["model"],
        main=_assessment(tables | {"attrition": selection.attrition}, describe(selection), described),
        fingerprints={"model": model.card["fingerprint"], "events": task.inputs["events"].fingerprint},
        tables={name: tables[name] for name in ("characteristics", "bmi_classes", "drift")},
        is_external=True,
        card=model.card,
    )
    safe_name = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:80] or "extract"
    stem, home = f"{model.study.name}-on-{safe_name}", session.home
    with home.working(), TemporaryDirectory(dir=home.scratch) as folder:
        page.write(external_page(found, name), task.disclosure, Path(folder))
        copy_report(Path(folder), home.reports, stem)
    return tables["metrics"], home.reports / f"{stem}.html"


def _published(task: Task, card: Facts, origin: str | None) -> Facts:
    assert task.step.study
    path = f"reports/{task.step.study.name}.html"
    return {"card": card, "origin": origin, "report": path, "is_synthetic": card["is_synthetic"]}


def _findings(task: Task) -> Findings:
    inputs, study = task.inputs, task.study

    def fact(step: str, name: str, default: Any = None) -> Any:
        return inputs[step].facts.get(name, default) if step in inputs else default

    tables = {name: inputs[step].read(name) for step in TABLES if step in inputs for name in TABLES[step]}
    tables |= {
        "window_metrics": task.stacked("metrics", "metrics"),
        "window_sizes": _window_sizes(task),
        "leakage_check": task.stacked("leakage_check", "leakage_check"),
    }
    population = None
    if unmatched := inputs.get("population"):
        own = _read(unmatched, "attrition", *ASSESSED)
        tables["population_metrics"] = own["metrics"]
        own["metrics"] = own["metrics"].filter("is_recalibrated").drop("is_recalibrated")
        population = _assessment(own, unmatched.facts, unmatched.read("predictions"))

    fitted, cohort = inputs["models"], inputs["cohort"]
    scores = held_out(fitted.read("models"), fitted.read("scores"), bool(study.validation.hold_out))
    tested = with_rows(task, scores.select("row", "fold").unique(), cohort.read("cohort"))
    main = _read(inputs["metrics"], *ASSESSED) | _read(cohort, "attrition")
    # The methods must tell how the models were fitted, whichever profile asked for the report.
    fitting = task.session.pointers.read(task.session.graph.step(study.name, "models").id, task.partition)
    noted = ("models", "population")
    return Findings(
        study=study,
        profile=fitting.profile if fitting else task.profile,
        disclosure=task.disclosure,
        extract=_extract(task),
        window=task.window,
        model=fact("comparison", "model"),
        main=_assessment(main, cohort.facts, tested),
        fingerprints={name: output.fingerprint for name, output in inputs.items()},
        population=population,
        tables=tables,
        notes=list(dict.fromkeys(note for step in noted for note in fact(step, "notes", ()))),
        share_ungrouped=fact("features", "share_of_codes_ungrouped", {}),
        n_unmatched_cases=fact("matches", "n_unmatched_cases", 0),
        population_hold_out=fact("population", "hold_out"),
        steps_per_bin=fact("interpretation", "steps_per_bin", 1),
        card=Versions(task.session.home, study.name).in_use() if fact("risk_scores", "model") else None,
        identity=(fact("model", "card") or {}).get("identity"),
        n_scored=fact("risk_scores", "n_scored", 0),
    )


def _read(output: Output, *names: str) -> dict[str, pl.DataFrame]:
    return {name: output.read(name) for name in names}


def _extract(task: Task) -> Extract:
    clean = task.inputs["events"]
    known: Facts = clean.facts | {"end_date": task.end_date, "quality": clean.read("quality")}
    return Extract(**{each.name: known[each.name] for each in fields(Extract)})


def _assessment(tables: dict[str, pl.DataFrame], facts: Facts, tested: pl.DataFrame) -> Assessment:
    known: Facts = {name: facts[name] for name in ("n_rows", "n_patients", "n_cases", "largest_weight")}
    known |= {name: tables[name] for name in ("attrition", *ASSESSED)}
    return Assessment(**known, sizes=_patients_by_group(tested))


def _patients_by_group(tested: pl.DataFrame) -> pl.DataFrame:
    """A subgroup's many rows may belong to a few patients, and then it must not be named."""
    tested = tested.with_columns(all=pl.lit("all"))
    patient, is_case = pl.col("patient_id"), pl.col("label") == 1
    return pl.concat(
        tested.group_by(attribute=pl.lit(name), level=pl.col(name).cast(pl.String).fill_null("unknown")).agg(
            n_patients=patient.n_unique(),
            n_case_patients=patient.filter(is_case).n_unique(),
            n_other_patients=patient.filter(~is_case).n_unique(),
        )
        for name in (*SUBGROUPS, "fold", "all")
    )


def _window_sizes(task: Task) -> pl.DataFrame:
    """A row for each finished window, with the reason if nothing was fitted in it."""
    rows = [
        (key, *(task.gathered["cohort"][key].facts[name] for name in ("n_rows", "n_cases")), reason)
        for key in task.gathered["metrics"]
        for reason in [task.gathered["models"][key].facts["reason"]]
    ]
    return pl.DataFrame(rows, {"window_key": str, "n_rows": int, "n_cases": int, "reason": str}, orient="row")
