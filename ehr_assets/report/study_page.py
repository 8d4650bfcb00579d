"""The report of a study on patients, and of a stored model on another extract."""

from collections.abc import Iterable
from dataclasses import replace

from ehr_assets.report import (
    answer,
    characteristics,
    comparisons,
    design,
    performance,
    reliance,
    safeguards,
    tripod,
)
from ehr_assets.report.experiments import experiments
from ehr_assets.report.findings import Findings
from ehr_assets.report.methods import methods
from ehr_assets.report.page import Block, Page, Text
from ehr_assets.report.provenance import provenance
from ehr_assets.report.quality import data_quality
from ehr_assets.report.windows import windows
from ehr_assets.report.withholding import withhold

type Sections = dict[str, Iterable[Block]]


def study_page(found: Findings) -> Page:
    found = withhold(found)
    sections: Sections = {
        "Design": _design(found),
        "Cohort": [
            *characteristics.table_one(found),
            *characteristics.matching(found),
            *characteristics.bmi_classes(found),
        ],
        "Data quality": data_quality(found),
        **_results(found),
        "Test years": comparisons.years(found),
        "Subgroups": performance.subgroups(found),
        "Models compared": comparisons.models(found),
        "Windows compared": windows(found),
        "Experiments": experiments(found),
        "What the model relies on": [*reliance.features(found), *reliance.attention(found)],
        "Leakage check": safeguards.leakage(found),
        "The model in use": safeguards.model_in_use(found),
    }
    where = "later years than it was trained on" if found.study.validation.rolling_origin else "held-out patients"
    page = _page(found, "Case-control study" if found.is_matched else "Cohort study", where, sections)
    if found.profile == "quick" and found.model:
        quick = "This is the quick profile, a lighter run than the full protocol. Methods says what it leaves out."
        return replace(page, warnings=[*page.warnings, quick])
    return page


def external_page(found: Findings, extract_name: str) -> Page:
    found, card = withhold(found), found.card
    assert card
    count = found.disclosure.count
    stored = Text(
        f"Version {card['version']} of the study's model ({card['model']}) "
        f"was applied to “{extract_name}” with nothing "
        f"refitted or recalibrated. It was trained on {count(card['n_rows'])} "
        f"rows, {count(card['n_cases'])} with the outcome."
    )
    sections: Sections = {
        "Design": [stored, *_design(found)],
        "Cohort": [*characteristics.table_one(found), *characteristics.bmi_classes(found)],
        "Data quality": data_quality(found),
        **_results(found),
        "Subgroups": performance.subgroups(found),
        "Drift": safeguards.drift(found),
    }
    page = _page(found, f"External validation on {extract_name}", f"the extract “{extract_name}”", sections)
    doubts = {
        "The model was fitted on synthetic patients.": card["is_synthetic"],
        "This is the extract that the model was trained on, so it is no external test.": (
            card["origin"] == found.extract.origin
        ),
    }
    return replace(page, warnings=[*(text for text, holds in doubts.items() if holds), *page.warnings])


def _design(found: Findings) -> list[Block]:
    caption = "From the extract to the matched sample" if found.is_matched else "From the extract to the cohort"
    blocks = [*design.time_windows(found), design.flow(found, found.main, "flow", caption)]
    if found.population:
        caption = "From the extract to the unmatched population"
        blocks.append(design.flow(found, found.population, "population_flow", caption))
    return blocks


def _results(found: Findings) -> Sections:
    ranked = list(performance.discrimination(found, found.main))
    if not found.is_matched:
        return {"Performance": [*ranked, *performance.as_risks(found, found.main)]}
    caveat = Text(
        "Matching fixes the share of cases and evens out what was matched on. So these figures tell how well "
        "a model ranks within the matched sample; risks and thresholds come from the population."
    )
    return {
        "Matched results": ranked and [caveat, *ranked],
        "Population results": performance.population(found),
    }


def _page(found: Findings, kind: str, where: str, sections: Sections) -> Page:
    study = found.study
    written = {title: blocks for title, each in sections.items() if (blocks := list(each))}
    written["Methods"] = list(methods(found))
    written["TRIPOD+AI"] = list(tripod.checklist([*written, "Provenance"]))
    written["Provenance"] = list(provenance(study, found.profile, found.fingerprints))
    return Page(
        title=study.title or study.name,
        description=study.description,
        kind=kind,
        is_synthetic=found.extract.is_synthetic,
        answer=answer.answer(found, where),
        highlights=answer.highlights(found),
        warnings=list(answer.warnings(found)),
        sections=written,
    )
