import re

import dagster as dg
import pytest

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.defs.factory import build_definitions
from ehr_assets.defs.launching import open_instance
from ehr_assets.pipeline import featurizing
from ehr_assets.store.home import Home
from ehr_assets_tests.homes import (
    ID_PREFIX,
    OTHER_WINDOW,
    STUDY,
    WINDOW,
    cli,
    clinic,
    make_home,
    query,
    write_study,
)

HBA1C = """
    phenotypes <- events patients
    cohort[5] <- phenotypes
    attrition[5] <- phenotypes
    features[5] <- cohort
    leakage_check[5] <- features
    models[5] <- leakage_check
    predictions[5] <- models
    metrics[5] <- predictions
    comparison <- predictions
    interpretation <- comparison
    model <- comparison
    risk_scores <- model
    drift <- model
    report <- interpretation metrics risk_scores
"""


def test_the_graph(tmp_path):
    definitions = build_definitions(Home.open(tmp_path))
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}

    def line(spec):
        size = f"[{len(spec.partitions_def.get_partition_keys())}]" if spec.partitions_def else ""
        return f"{spec.key.path[-1]}{size} <- {' '.join(sorted(dep.asset_key.path[-1] for dep in spec.deps))}"

    assert {line(spec) for key, spec in specs.items() if key.startswith("hba1c/")} == set(
        map(str.strip, HBA1C.strip().splitlines())
    )
    assert line(specs["simulation/models"]) == "models[3456] <- cohorts"
    assert line(specs["pediatric_t2d/smoothed"]) == "smoothed[55] <- cohort"
    assert all(spec.description for spec in specs.values())


def test_a_faulty_study_shows_its_fault_and_stops_no_other(home):
    write_study(home, "cohort: {horizon: 18m}", "broken")

    specs = {spec.key.path[0]: spec for spec in build_definitions(home).resolve_all_asset_specs()}
    result = cli(home, "run", "--until", "cohort")

    assert "broken.yaml, line 1" in specs["faulty_studies"].description
    assert "trial" in specs
    assert result.exit_code == 1
    assert "broken.yaml, line 1" in result.output
    assert WINDOW in result.output


def test_a_run_with_nothing_to_do_still_records_its_materializations(home):
    result = cli(home, "run")

    assert "0 steps built" in result.output
    assert "0 fits made" in result.output
    with open_instance(home) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey(["trial", "metrics"])) == {WINDOW}
        cohort = instance.get_latest_materialization_event(dg.AssetKey(["trial", "cohort"])).asset_materialization
        check = instance.get_latest_asset_check_evaluation_record(
            dg.AssetCheckKey(dg.AssetKey("events"), "rows_add_up")
        )
    assert cohort.metadata["rows"].value == Disclosure().count(len(query(home, "FROM trial.cohort")))
    assert "label" in [column.name for column in cohort.metadata["dagster/column_schema"].value.columns]
    assert check.status.value == "SUCCEEDED"


def test_one_bad_partition_fails_alone_and_its_error_quotes_no_data(home, monkeypatch):
    featurize = featurizing.featurize

    def fail_one(task, folder):
        if task.partition == "obs400d-gap0d":
            int(task.inputs["cohort"].read("cohort")["patient_id"][0])
        return featurize(task, folder)

    monkeypatch.delenv("EHR_ASSETS_DEBUG", raising=False)
    monkeypatch.setattr(featurizing, "featurize", fail_one)
    write_study(home, STUDY.replace("[365 days, 730 days]", "[365 days, 400 days, 730 days]"))

    result = cli(home, "run", "--partitions", "all")

    assert result.exit_code == 1
    assert "obs400d-gap0d: trial/features failed with ValueError" in result.output
    assert "2 of 3" in (home.reports / "trial.html").read_text()
    with open_instance(home) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey(["trial", "metrics"])) == {
            WINDOW,
            OTHER_WINDOW,
        }
        assert not re.search(rf"\b{ID_PREFIX}\d{{4}}\b", result.output + logs(instance))


def logs(instance):
    return "\n".join(
        dg.serialize_value(entry) for run in instance.get_runs() for entry in instance.all_logs(run.run_id)
    )


@pytest.mark.parametrize("is_exact", [False, True])
def test_no_id_and_no_exact_count_escapes(tmp_path, is_exact):
    """With exact counts turned on the same search finds them, so it can fail."""
    home = make_home(tmp_path, clinic(1_273), exact_counts=is_exact)

    result = cli(home, "run")

    counts = query(home, """
        SELECT n_rows FROM trial.attrition UNION SELECT n_rows FROM quality UNION SELECT count(*) FROM events
        UNION SELECT count(*) FROM trial.features UNION SELECT count(*) FROM trial.cohort GROUP BY label
        UNION SELECT n_rows FROM trial.subgroups UNION SELECT n_patients FROM trial.concepts
    """).to_series()  # fmt: skip
    telling = [n for n in counts if n > 200 and n % 5 and n not in range(2000, 2030)]
    with open_instance(home) as instance:
        events = [entry.dagster_event for run in instance.get_runs() for entry in instance.all_logs(run.run_id)]
        recorded = [
            event.event_specific_data.materialization for event in events if event and event.is_step_materialization
        ]
        metadata = " ".join(str(value.value) for each in recorded for value in each.metadata.values())
        everything = logs(instance)
    page = (home.reports / "trial.html").read_text()
    shown = {
        "summary": result.output,
        "metadata": re.sub(r"base64,\S+", "", metadata),
        "report": re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page),
        "tables": " ".join(path.read_text().replace(",", " ") for path in home.reports.rglob("*.csv")),
    }
    for place, text in shown.items():
        escaped = [
            n
            for n in telling
            if re.search(rf"(?<![\w.,/-])({n}|{n:,}|{f'{n:,}'.replace(',', ' ')})(?![\w/]|[.,]\d)", text)
        ]
        assert bool(escaped) == is_exact, (place, escaped)
    assert not re.search(rf"\b{ID_PREFIX}\d{{4}}\b", " ".join([everything, page, *shown.values()]))
