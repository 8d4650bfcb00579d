import json

import jsonschema
import pytest
import yaml

from ehr_assets.base.errors import UserError
from ehr_assets.cli.starting import TEMPLATE
from ehr_assets.pipeline import studies
from ehr_assets.study.loader import BUNDLED, json_schema
from ehr_assets.study.schema import PatientStudy
from ehr_assets_tests.stages import bundled, study

SMALLEST = """\
concepts:
  sugar: {codes: {ICD9CM: [250.10, 0389]}}
cohort:
  index: {first: sugar}
  outcome: death
  horizon: 18 months
"""
SHIPPED = [*BUNDLED.glob("*.yaml"), *(BUNDLED.parents[1] / "examples").glob("*.yaml"), TEMPLATE]


def test_codes_stay_text():
    assert study(SMALLEST).concepts["sugar"].codes == {"ICD9CM": ("250.10", "0389")}


def test_the_defaults_are_auto_beside_baseline_in_five_folds():
    smallest = study(SMALLEST)

    assert [choice.title for choice in smallest.models_for("quick")] == ["baseline", "auto"]
    assert smallest.validation_for("quick").n_folds == 5


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("18 months", "18m", r"line 6: horizon: '18m' is not a duration.*'18 months'"),
        ("horizon", "horizen", r"line 6: 'horizen' is not a setting here. Did you mean 'horizon'"),
        ("first: sugar", "first: suger", r"line 4: there is no concept 'suger'. Did you mean 'sugar'"),
        ("  outcome: death\n", "", r"line 3: cohort needs 'outcome'"),
        ("  horizon", "  outcome: sugar\n  horizon", r"line 6: 'outcome' is given twice"),
        ("  index", "\tindex", r"line 4: this is not YAML"),
        ("18 months\n", "18 months\nmodels: [lightgmb]\n", r"line 7: .*Did you mean 'lightgbm'"),
        ("18 months\n", "18 months\nmodels: [resnet]\n", r"line 7: resnet needs the series shape"),
        ("18 months\n", "18 months\nname: main\n", "is reserved"),
        ("18 months\n", "18 months\nname: ../up\n", r"line 7: .*cannot be a name"),
        ("18 months\n", "18 months\nwindows: {ages: {from: 0, to: 150}}\n", "1,000 windows"),
        ("18 months\n", "18 months\ntitle: " + "[" * 5_000, "nested 20 deep"),
        ("18 months\n", "18 months\n#" + "x" * 1_000_000, "over the limit"),
        (SMALLEST, "", "line 1: a study file is"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_fault_is_refused_with_its_line_and_fix(old, new, message):
    with pytest.raises(UserError, match=message):
        study(SMALLEST.replace(old, new))


def test_aliases_cannot_blow_up():
    lines = ["a0: &a0 [x, x, x, x, x, x, x, x, x]"]
    lines += [f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]" for i in range(1, 12)]

    with pytest.raises(UserError, match="200,000 values"):
        study("\n".join(lines))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_study(tmp_path, encoding):
    (tmp_path / "trial.yaml").write_bytes(SMALLEST.replace("\n", "\r\n").encode(encoding))

    assert studies.read(tmp_path / "trial.yaml") == study(SMALLEST)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_shipped_studies_load_and_suit_the_editor_schema(path):
    loaded = studies.read(path)

    jsonschema.validate(yaml.safe_load(path.read_text()), json.loads(json.dumps(json_schema())))
    stored = loaded.model_dump_json(exclude_unset=True, by_alias=True)
    assert type(loaded).model_validate_json(stored).model_dump() == loaded.model_dump()


def test_the_editor_schema_refuses_an_unknown_key():
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(yaml.safe_load(SMALLEST + "modles: [auto]"), json_schema())


def test_the_papers_windows():
    counts = {name: len(bundled(name).window_by_key) for name in ("hba1c", "heart_failure", "pediatric_t2d")}

    assert counts == {"hba1c": 5, "heart_failure": 11, "pediatric_t2d": 55}


@pytest.mark.parametrize(("horizon", "lag_years"), [("48 hours", 2), ("365 days", 2), ("1 year", 2), ("5 years", 6)])
def test_rolling_origin_waits_for_the_training_labels(horizon, lag_years):
    loaded = study(SMALLEST.replace("18 months", horizon))

    assert isinstance(loaded, PatientStudy)
    assert loaded.lag_years == lag_years
