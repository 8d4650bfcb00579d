"""A small study's findings, built by hand."""

from dataclasses import replace
from datetime import date
from itertools import count
from types import SimpleNamespace

import polars as pl
import pytest

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.report.findings import Assessment, Extract, Findings
from ehr_assets.report.page import write
from ehr_assets.report.study_page import study_page
from ehr_assets.study.schema import PatientStudy

STUDY = {
    "name": "stroke",
    "concepts": {"cva": {"label": "ischaemic stroke", "codes": {"ICD10CM": ["I63*"]}}},
    "cohort": {
        "index": {"each": "encounter"},
        "eligibility": [{"lacks": "cva"}],
        "outcome": "cva",
        "horizon": "1 year",
    },
    "models": ["baseline", "logistic"],
}
METRICS = "model metric value low high reason"


def frame(columns, *rows):
    return pl.DataFrame(list(rows), columns.split(), orient="row")


def assessment():
    none = pl.DataFrame(schema={"model": str})
    return Assessment(
        attrition=frame(
            "step rule phase n_patients n_rows",
            (0, "In the extract", "start", 1233, 1233),
            (1, "Index: each day with encounter", "start", 1233, 4447),
            (2, "No cva by the cutoff", "eligibility", 1229, 4441),
            (3, "Not censored: the outcome, death or follow-up", "follow-up", 1012, 3998),
        ),
        n_rows=3998,
        n_patients=1012,
        n_cases=203,
        largest_weight=1.37,
        metrics=frame(
            METRICS,
            ("baseline", "auroc", 0.701, 0.66, 0.74, None),
            ("logistic", "auroc", 0.812, 0.78, 0.84, None),
            ("logistic", "recall", 0.375, 0.2, 0.5, None),
            ("logistic", "observed_over_expected", 0.5, 0.4, 0.6, None),
        ).cast({"reason": str}),
        **dict.fromkeys(["roc", "precision_recall", "calibration", "decision", "thresholds"], none),
        subgroups=frame(
            f"attribute level n_rows n_cases {METRICS}",
            ("race", "common", 3000, 152, "logistic", "auroc", 0.83, 0.8, 0.86, None),
            ("race", "few cases", 911, 31, "logistic", "auroc", 0.6789, 0.6, 0.7, None),
            ("race", "rare race", 87, 20, "logistic", "auroc", 0.7, 0.6, 0.8, None),
        ),
        sizes=frame(
            "attribute level n_patients n_case_patients n_other_patients",
            ("all", "all", 1012, 118, 1000),
            ("race", "common", 800, 110, 790),
            ("race", "few cases", 202, 4, 202),  # 31 rows, but of four patients
            ("race", "rare race", 10, 4, 8),
        ),
    )


@pytest.fixture
def findings():
    """Call it with any fields to replace, and with `study` as changes to the study file."""

    def build(study=None, tables=None, **changes):
        parsed = PatientStudy.model_validate(STUDY | (study or {}))
        window = next(iter(parsed.window_by_key.values()))
        quality = frame(
            "source outcome reason n_rows kind",
            ("events.csv", "kept", None, 77773, "events"),
            ("events.csv", "rejected", "before birth", 7, "events"),
        )
        usual = {
            "characteristics": frame(
                "feature label family kind n_cases n_others n_case_patients n_other_patients "
                "case_mean other_mean case_sd other_sd standardised_difference",
                (
                    "gout",
                    "Gout",
                    "diagnosis",
                    "flag",
                    52,
                    379,
                    40,
                    300,
                    52 / 203,
                    379 / 3795,
                    0.44,
                    0.3,
                    0.417,
                ),
                ("urate", "Urate", "measurement", "value", 30, 500, 10, 90, 77.7, 55.5, 8.0, 9.0, 2.6),
                (
                    "kuru",
                    "Kuru",
                    "diagnosis",
                    "flag",
                    40,
                    40,
                    8,
                    8,
                    0.2,
                    0.01,
                    0.4,
                    0.1,
                    0.65,
                ),  # maybe the same 8
            ),
            "reliance": frame(
                "model feature size label n_patients",
                ("logistic", "gout", 0.3, "Gout", 320),
                ("logistic", "kuru", 0.9, "Kuru", 8),
            ),
            "drift": frame(
                "subject name label statistic limit has_drifted",
                ("feature", "gout", "Gout", 0.1, 0.2, False),
                ("feature", "kuru", "Kuru", 0.9, 0.2, True),
            ),
            "comparison": frame("window_key model validation_auroc validation_sd", (window.key, "logistic", 0.8, 0.01)),
            "window_sizes": frame("window_key n_rows n_cases reason", (window.key, 3998, 203, None)),
            "leakage_check": frame("window_key part n_rows", (window.key, "QC", 178)),
        }
        card = {"version": 1, "model": "logistic", "window_key": window.key, "n_rows": 3998, "n_cases": 203}
        found = Findings(
            study=parsed,
            profile="quick",
            disclosure=Disclosure(),
            extract=Extract("origin", False, "ehr-assets", date(2024, 12, 17), True, ["notes.txt"], quality),
            window=window,
            model="logistic",
            main=assessment(),
            fingerprints={"events": "abcdef"},
            tables=usual | (tables or {}),
            card=card | {"profile": "quick", "recalibration": None, "identity": "same"},
            identity="same",
            n_scored=987,
        )
        return replace(found, **changes)

    return build


@pytest.fixture
def render(tmp_path):
    numbers = count()

    def run(found, page=study_page):
        folder = tmp_path / str(next(numbers))
        card = write(page(found), getattr(found, "disclosure", Disclosure(is_exact=True)), folder)
        files = {path.name: path.read_text("utf-8-sig") for path in folder.rglob("*.*")}
        return SimpleNamespace(card=card, html=files["report.html"], files=files, everything="\n".join(files.values()))

    return run
