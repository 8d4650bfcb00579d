"""The report of a study on simulated cohorts."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure as Canvas

from ehr_assets.report import drawing, rankings
from ehr_assets.report.findings import SimulationFindings
from ehr_assets.report.methods import effort
from ehr_assets.report.page import Block, Figure, Page, Table, Text
from ehr_assets.report.provenance import provenance
from ehr_assets.report.simulation_factors import by_factor
from ehr_assets.report.wording import listed, number, p_value, plural

ALPHA = 0.05
RANKING = {
    "mean_rank": ("Mean rank", 1),
    "auc": ("AUC", 3),
    "distance_to_ceiling": ("Below ceiling", 3),
    "precision": ("Precision", 2),
    "recall": ("Recall", 2),
    "specificity": ("Specificity", 2),
    "f1": ("F1", 2),
    "train_test_gap": ("Train-test gap", 3),
    "epochs": ("Epochs", 0),
    "seconds": ("Seconds a fit", 1),
}


def simulation_page(found: SimulationFindings) -> Page:
    study, scored = found.study, _scored(found)
    finished = ("Conditions finished", f"{found.n_finished:,}", f"of {found.n_conditions:,}")
    highlights, warnings = [finished], []
    for best in scored.head(1).iter_rows(named=True):
        highlights = [
            ("Mean AUC of the leader", number(best["auc"]), best["model"]),
            ("Ceiling", number(best["ceiling_auc"]), "the best to be expected"),
            finished,
        ]
    if found.profile == "quick":
        warnings.append(
            "This is the quick profile, so the ranking may change under the "
            "full protocol. Methods says what it leaves out."
        )
    sections = {
        "Ranking": _ranking(found),
        "By condition": by_factor(found),
        "Methods": _methods(found),
        "Provenance": provenance(study, found.profile, found.fingerprints),
    }
    return Page(
        study.title or study.name,
        study.description,
        "Simulation study",
        True,
        list(_answer(found)),
        highlights,
        warnings,
        sections,
    )


def ceiling_thumbnail(found: SimulationFindings, path: Path) -> None:
    if len(_scored(found)):
        drawing.png(*_distances(found), path)


def _scored(found: SimulationFindings) -> pl.DataFrame:
    return found.tables["ranking"].drop_nulls("auc")


def _answer(found: SimulationFindings) -> Iterator[str]:
    scored, test = _scored(found), found.tables["friedman"].row(0, named=True)
    over = f"Over {found.n_finished:,} of {plural(found.n_conditions, 'condition')}"
    if scored.is_empty():
        yield f"{over}, no model has a test AUC."
        return
    best, is_simple = scored.row(0, named=True), pl.col("model").is_in(found.simple_models)
    has_both = 0 < len(scored.filter(is_simple)) < len(scored)
    is_tied = best["mean_rank"] is not None and (scored["mean_rank"] == best["mean_rank"]).sum() > 1
    wins = has_both and best["model"] in found.simple_models
    yield (
        f"{over}, {'a simple model, ' * wins}{best['model']}{',' * wins} ranks "
        f"{'joint ' * is_tied}first of {len(scored)}, with a "
        f"mean AUC of {number(best['auc'])} against a ceiling of {number(best['ceiling_auc'])}."
    )
    if has_both:
        rival = scored.filter(~is_simple if wins else is_simple).row(0, named=True)
        yield (f"The best {'network' if wins else 'simple model'} is {rival['model']}, with {number(rival['auc'])}.")
    if test["p"] is None:
        yield f"The ranking cannot be tested, as {test['reason']}."
    elif test["p"] >= ALPHA:
        yield f"On {plural(test['n'], 'cohort')}, the differences in rank could be chance."
    else:
        beaten = found.tables["pairs"].filter("is_significant", model=best["model"])
        n_rivals = test["n_models"] - 1
        ahead = "every rival" if len(beaten) == n_rivals else f"{len(beaten)} of its {n_rivals} rivals"
        lead = (
            f"and the leader is clearly ahead of {ahead}"
            if len(beaten)
            else "but the leader cannot yet be told from any one rival"
        )
        yield f"Taken together the models differ by more than chance, {lead}."


def _ranking(found: SimulationFindings) -> Iterator[Block]:
    ranking, test = found.tables["ranking"], found.tables["friedman"].row(0, named=True)
    if len(_scored(found)):
        note = (
            "The ceiling is the AUC of the true likelihood ratio on the same test series. "
            "By chance, a model can pass it slightly."
        )
        yield Figure(
            "distance_to_ceiling",
            "How far each model falls short of the ceiling",
            drawing.svg(*_distances(found)),
            note=note,
        )
    if test["p"] is not None:
        ranked = ranking.drop_nulls("mean_rank")
        # Nemenyi's test tells two models apart only once Friedman's has rejected.
        critical = test["critical_difference"] if test["p"] < ALPHA else len(ranked)
        groups = rankings.cliques(ranked["mean_rank"].to_list(), critical)
        yield Figure(
            "critical_difference",
            "Critical-difference plot",
            rankings.critical_difference(ranked, groups, found.simple_models),
            {name: found.tables[name] for name in ("friedman", "pairs")},
            "A black bar joins models that cannot be told apart; simple "
            "models are in bold. Friedman's test over "
            f"{plural(test['n'], 'cohort')}: χ² {number(test['statistic'], 1)}, p {p_value(test['p'])}. "
            f"Nemenyi's critical difference at 5% is {number(test['critical_difference'], 2)} ranks.",
        )
    rows = [
        (row["model"], *(number(row[name], digits) for name, (_, digits) in RANKING.items()))
        for row in ranking.iter_rows(named=True)
    ]
    note = "Means over the finished cohorts. Ranks are by test AUC, on the cohorts where every model has one."
    yield Table("ranking", "Every model", ["Model", *(title for title, _ in RANKING.values())], rows, ranking, note)


def _distances(found: SimulationFindings) -> tuple[drawing.Draw, float]:
    scored = _scored(found).sort("distance_to_ceiling", "model")
    kinds = {"Network": {"color": drawing.BLUE}, "Simple model": {"color": drawing.VERMILION}}
    names = pl.Series(["Simple model" if each in found.simple_models else "Network" for each in scored["model"]])

    def draw(figure: Canvas) -> None:
        (axes,) = drawing.panels(figure, 1)
        distances = scored["distance_to_ceiling"]
        bars = axes.barh(range(len(scored)), distances, 0.65, color=[kinds[name]["color"] for name in names])
        axes.bar_label(bars, [number(each) for each in distances], padding=3, fontsize=8.5)
        axes.set_xlabel("Ceiling less test AUC (shorter is better)")
        axes.margins(x=0.1)
        drawing.name_rows(axes, scored["model"].to_list())
        drawing.legend(figure, kinds, names, linewidth=6)

    return draw, 1 + 0.22 * len(scored)


def _methods(found: SimulationFindings) -> Iterator[Block]:
    study, plan = found.study, found.study.validation_for(found.profile)
    source = "drawn once from the extract's patients, and not shown" if study.references == "extract" else "built in"
    yield Text(
        f"A cohort is {study.controls:,} control series and their cases, around "
        f"one reference curve ({source}). Each series "
        "draws one number, whose mean is higher in cases by the effect plus "
        "the dispersion. It shifts the whole curve "
        "(magnitude) or one term of its polynomial fit (shape). Points are "
        "then dropped, for missingness and irregularity.",
        "Simulation",
    )
    choices = study.models_for(found.profile)
    filled = [choice.title for choice in choices if choice.settings.get("gaps") == "filled"]
    gaps = (
        f" Gaps were filled forwards and then backwards for {listed(filled)}; any other network is told where they are."
    )
    yield Text(
        f"We held out {plan.hold_out:.0%} of each cohort for "
        f"testing{f', and split the rest into {plan.n_folds} folds' * bool(plan.n_folds)}. "
        ""
        "Training controls were cut to match the cases, and the test "
        f"set was left as it is.{gaps * bool(filled)}",
        "Validation",
    )
    yield Text(
        f"{effort(study, found.profile)} Finished: {found.n_finished:,} of {plural(found.n_conditions, 'condition')}.",
        "Effort",
    )
    measured = found.tables["metrics"]
    rows = [
        (
            name.replace("_", " ").capitalize(),
            _levels(levels),
            _levels([each for each in levels if each in measured[name]]),
        )
        for name, levels in study.simulation
        if any(levels)
    ]
    yield Table("factors", "The grid of conditions", ["Factor", "Levels", "Levels run so far"], rows, text_columns=3)


def _levels(levels: list[float | str]) -> str:
    return ", ".join(each if isinstance(each, str) else f"{each:g}" for each in levels)
