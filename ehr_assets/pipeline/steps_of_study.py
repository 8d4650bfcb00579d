"""The steps of a study on patients."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ehr_assets.models.registry import MODELS
from ehr_assets.pipeline import versions
from ehr_assets.pipeline.step import CLEAN_TABLES, Step, Task
from ehr_assets.study.schema import PatientStudy

CLEAN: dict[str, tuple[str, ...] | None] = {"events": CLEAN_TABLES}
CONCEPTS = CLEAN | {"phenotypes": ("concept_events", "records", "phenotypes")}
ROWS: dict[str, tuple[str, ...] | None] = {"cohort": ("cohort",)}
FEATURE_TABLES = ("rows", "dictionary", "table", "series", "visits")
SAMPLE = ROWS | {"features": FEATURE_TABLES}
LONG_FEATURES = "SELECT patient_id, cutoff, feature, value FROM {table} JOIN {rows} USING (row_id)"


def study_steps(study: PatientStudy) -> list[Step]:
    windows = tuple(study.window_by_key)
    return [
        replace(step, study=study, partitions=windows if is_by_window else None)
        for steps, is_by_window in (
            (_before(study), False),
            (_each_window(study), True),
            (_after(study), False),
        )
        for step in steps
    ]


def shapes_of(study: PatientStudy) -> set[str]:
    """What the study's models take. With a row at every event, visits are too many to build on the off chance."""
    entries = [(choice, MODELS[choice.model]) for choice in study.models]
    optional = {shape for _, entry in entries for shape in entry.also_takes}
    if study.cohort and study.cohort.index.each:
        optional.discard("visits")
    needed = {choice.input or entry.shape for choice, entry in entries}
    return {*needed, *optional, *(["extras"] if any(entry.takes_extras for _, entry in entries) else [])}


def _definitions(study: PatientStudy, names: set[str]) -> Any:
    return {name: study.concept(name) or study.phenotypes.get(name) for name in sorted(study.with_parts(names))}


def _features(task: Task) -> Any:
    study = task.study
    return study.features, _definitions(study, study.features.get_concept_names()), sorted(shapes_of(study))


def _fitting(task: Task) -> Any:
    study, effort = task.study, task.study.effort(task.profile)
    plan = study.validation_for(task.profile), study.lag_years, effort.origins
    return study.seed, study.models_for(task.profile), plan, effort.epochs, task.profile


def _evaluating(task: Task) -> Any:
    return task.study.seed, task.study.effort(task.profile).bootstraps, task.disclosure


def _before(study: PatientStudy) -> Iterator[Step]:
    yield Step(
        "phenotypes",
        "selecting:find_phenotypes",
        {"phenotypes": "The events that the study's concepts mean, and each phenotype's onset."},
        "cohort",
        ("cohort",),
        needs=CLEAN,
        settings=lambda _: _definitions(study, study.design.get_concept_names()),
        views={"concepts": "FROM {phenotypes}", "concept_events": "FROM {concept_events}"},
    )
    if study.case_control:
        yield Step(
            "matches",
            "selecting:match_cases",
            {"matches": "Each case with its drawn controls. Matching is done once, for all windows."},
            "cohort",
            ("cohort",),
            needs=CONCEPTS,
            settings=lambda _: (study.design, study.seed),
            views={"matches": "FROM {matches}"},
        )


def _each_window(study: PatientStudy) -> Iterator[Step]:
    matches = {"matches": None} if study.case_control else {}
    yield Step(
        "cohort",
        "selecting:select_rows",
        {
            "cohort": "One row for each prediction: its patient, index, cutoff, label and weight.",
            "attrition": "The patients and rows left after each rule.",
        },
        "cohort",
        ("cohort",),
        needs=CONCEPTS | matches,
        settings=lambda _: (study.design, [each.until for each in study.windows]),
        views={"cohort": "FROM {cohort}", "attrition": "FROM {attrition}"},
    )
    smoothed = {"smoothed": ("smoothed",)} if study.curves else {}
    if smoothed:
        yield Step(
            "smoothed",
            "featurizing:smooth",
            {"smoothed": "Smoothed and derived measures, made for each row from what it may see."},
            "features",
            ("cohort", "features"),
            needs=CLEAN | ROWS,
            settings=_features,
            views={
                "smoothed": "SELECT patient_id, cutoff, concept AS measure, time, value "
                "FROM {smoothed} JOIN {rows} USING (row_id)"
            },
        )
    yield Step(
        "features",
        "featurizing:featurize",
        {"features": "What the models may know of each row, in each shape that they take."},
        "features",
        ("cohort", "features"),
        needs=CLEAN | ROWS | smoothed,
        settings=_features,
        views={"features": LONG_FEATURES},
    )
    yield Step(
        "leakage_check",
        "leakage:check",
        {"leakage_check": "Fails unless QC, eligibility and features are the same on records cut at the cutoff."},
        "features",
        ("qc", "cohort", "features"),
        needs=CLEAN | SAMPLE | {"cohort": ("cohort", "attrition", "verdicts")},
        settings=lambda task: (study.seed, _features(task), _definitions(study, study.design.get_concept_names())),
    )
    yield Step(
        "models",
        "modelling:fit_models",
        {"models": "Each model fitted on each split's training rows."},
        "metrics",
        ("features", "models", "evaluation"),
        needs=SAMPLE | {"leakage_check": ()},
        settings=_fitting,
        views={"fits": "FROM {models}"},
    )
    yield Step(
        "predictions",
        "modelling:gather_predictions",
        {"predictions": "Each model's scores for the rows that it never saw."},
        "metrics",
        (),
        needs=ROWS | {"models": ("models", "scores"), "events": ("patients",)},
        settings=lambda _: study.validation,
        views={"predictions": "FROM {predictions}"},
    )
    yield Step(
        "metrics",
        "evaluating:evaluate",
        {"metrics": "Discrimination and calibration on held-out rows, with 95% intervals."},
        "metrics",
        ("evaluation", "report"),
        needs=SAMPLE | {"predictions": ("predictions",), "models": None, "events": ("patients", "growth")},
        settings=lambda task: (_evaluating(task), study.interpret),
        views={name: f"FROM {{{name}}}" for name in ("metrics", "subgroups", "model_differences")},
    )


def _after(study: PatientStudy) -> Iterator[Step]:
    yield Step(
        "comparison",
        "evaluating:compare_windows",
        {"comparison": "The window and model that did best in validation, and paired tests between windows."},
        "report",
        ("evaluation",),
        needs={"models": None, "predictions": ("predictions",)},
        settings=lambda task: (_evaluating(task), study.reference_window, study.validation),
        views={"comparison": "FROM {comparison}", "window_differences": "FROM {window_differences}"},
    )
    chosen = CONCEPTS | SAMPLE | {"comparison": ("choice",)} | ({"matches": None} if study.case_control else {})
    analyses = []
    if study.experiments:
        analyses.append(
            Step(
                "experiments",
                "experiments:run_experiments",
                {"experiments": "The reference window refitted with other domains, densities and training sizes."},
                "report",
                ("cohort", "features", "models", "evaluation"),
                needs=chosen,
                settings=lambda task: (
                    _fitting(task),
                    _evaluating(task),
                    study.experiments,
                    study.design,
                    study.effort(task.profile),
                ),
                views={"experiments": "FROM {experiments}"},
            )
        )
    if study.interpret:
        analyses.append(
            Step(
                "interpretation",
                "interpreting:interpret",
                {"interpretation": "Mean value and attention by step, where two models agree and where they differ."},
                "report",
                ("features", "models", "evaluation"),
                needs=SAMPLE | {"comparison": ("choice",), "models": None},
                settings=lambda task: (study.interpret, task.disclosure),
                views={"interpretation": "FROM {interpretation}"},
            )
        )
    population: dict[str, None] = {"population": None} if study.case_control else {}
    if population:
        analyses.append(
            Step(
                "population",
                "population:validate",
                {"population": "The matched models in an unmatched cohort, before and after recalibration."},
                "report",
                ("cohort", "features", "models", "evaluation"),
                needs=chosen,
                settings=lambda task: (_fitting(task), _evaluating(task), _features(task), study.design),
                views={
                    f"population_{name}": f"FROM {{{name}}}"
                    for name in ("cohort", "attrition", "predictions", "metrics")
                },
            )
        )
    yield from analyses
    yield Step(
        "model",
        "releasing:fit_final",
        {"model": "The chosen model, refitted on all labelled rows and stored as a new version."},
        "report",
        ("cohort", "features", "models"),
        needs=CLEAN | SAMPLE | {"comparison": ("choice",)} | population,
        settings=lambda task: (_fitting(task), study),
        then="releasing:register",
    )
    yield Step(
        "risk_scores",
        "scoring:score_at_the_end",
        {
            "risk_scores": "The risk of everyone eligible at the extract's end, by the model in use.",
            "drift": "How far those patients' features and scores are from the training data.",
        },
        "report",
        ("cohort", "features", "models", "evaluation"),
        needs=CLEAN | {"model": ()},
        settings=lambda task: versions.Versions(task.session.home, study.name).in_use(),
        views={name: f"FROM {{{name}}}" for name in ("risk_scores", "drift")},
        checks={
            "features_are_stable": "No feature's distribution has moved far from the training data.",
            "scores_are_stable": "The scores' distribution has not moved far from the training data.",
            "codes_are_known": "Few of the codes are new to the model.",
        },
    )
    summaries = (
        "events",
        "phenotypes",
        "cohort",
        "features",
        "leakage_check",
        "models",
        "metrics",
        "comparison",
        "model",
        "risk_scores",
    )
    yield Step(
        "report",
        "reporting:report_study",
        {"report": "The study's self-contained HTML report, with its tables and figures."},
        "report",
        ("report",),
        needs=dict.fromkeys([*summaries, *(step.name for step in analyses), *(["matches"] if population else [])]),
        settings=lambda task: (study, task.profile, task.disclosure),
    )
