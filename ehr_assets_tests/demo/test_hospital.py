import polars as pl
import pytest
import yaml

from ehr_assets.base.errors import UserError
from ehr_assets.demo import hospital
from ehr_assets.demo.hospital import write_extract


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("n_patients", [1, 2, 7, 45])
def test_any_size_gives_every_table_and_that_many_patients(tmp_path, monkeypatch, n_patients):
    monkeypatch.setattr(hospital, "PATIENTS_PER_CHUNK", 10)
    write_extract(tmp_path / "new", n_patients, 0)

    patients = pl.read_csv(tmp_path / "new" / "patients.csv")
    settings = yaml.safe_load((tmp_path / "new" / "extract.yaml").read_text())
    assert len(patients) == patients.n_unique("patient_id") == patients.n_unique("birth_date") == n_patients
    assert (settings["synthetic"], str(settings["end_date"])) == (True, "2024-12-31")
    assert len(contents(tmp_path / "new")) == 8


def test_the_seed_fixes_every_byte_and_an_earlier_extract_is_replaced(tmp_path):
    write_extract(tmp_path / "a", 60, 1)
    write_extract(tmp_path / "b", 60, 2)
    assert contents(tmp_path / "a") != contents(tmp_path / "b")

    write_extract(tmp_path / "b", 60, 1)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("notes.txt", "mine"),
        ("diagnoses_2025.csv", "patient_id\n17\n"),
        ("diagnoses.csv", "patient_id\n17\n"),
        ("patients.csv", "patient_id\ndemo1\n17\n"),
        ("extract.yaml", "synthetic: true\n"),
    ],
)
def test_a_folder_with_somebodys_own_file_is_left_alone(tmp_path, name, text):
    write_extract(tmp_path, 5, 0)
    (tmp_path / name).write_text(text)
    before = contents(tmp_path)

    with pytest.raises(UserError, match="new or empty folder"):
        write_extract(tmp_path, 5, 1)

    assert contents(tmp_path) == before


def test_a_stopped_run_keeps_the_last_extract_and_can_be_repeated(tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    write_extract(tmp_path, 20, 0)
    before = contents(tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(hospital.children, "draw", stop)
        write_extract(tmp_path, 20, 1)
    assert before.items() <= contents(tmp_path).items()

    write_extract(tmp_path, 20, 0)
    assert contents(tmp_path) == before


def test_no_patients_is_refused(tmp_path):
    with pytest.raises(UserError, match="at least one"):
        write_extract(tmp_path, 0, 0)
