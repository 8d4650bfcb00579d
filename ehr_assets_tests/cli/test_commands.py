import subprocess
import sys

from ehr_assets.store.home import Home
from ehr_assets_tests.homes import OTHER_WINDOW, STUDY, WINDOW, cli, clinic, query, write_study, write_tables


def test_help_loads_no_heavy_library():
    program = (
        "import sys, ehr_assets.cli; print({'dagster', 'duckdb', 'polars', 'numpy', 'pydantic'} & set(sys.modules))"
    )

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_sql_writes_csv_and_withholds_a_message_that_quotes_data(home):
    assert cli(home, "sql", "SELECT count(*) AS n, 'a,b' AS t, NULL AS u FROM patients").output == 'n,t,u\n240,"a,b",\n'
    failed = cli(home, "sql", "SELECT patient_id::INTEGER FROM patients")
    assert failed.exit_code == 1
    assert "zq" not in failed.output
    assert "once `ehr-assets run`" in cli(home, "sql", "FROM hba1c.cohort").output


def test_run_adopts_a_study_and_an_extract_and_says_so(home, tmp_path):
    (tmp_path / "My Study.yaml").write_text(STUDY)
    extract = write_tables(tmp_path / "other", clinic(100))

    result = cli(
        home,
        "run",
        tmp_path / "My Study.yaml",
        "--extract",
        extract,
        "--until",
        "cohort",
        "--partitions",
        OTHER_WINDOW,
    )

    assert "as the study my_study" in result.output
    assert f"extract is now {extract}" in result.output
    assert query(home, "SELECT DISTINCT window_key FROM my_study.cohort").item() == OTHER_WINDOW
    assert "trial" not in query(home, "SHOW ALL TABLES")["schema"]
    assert not (home.reports / "trial.html").exists()


def test_mistakes_get_one_plain_message(home, tmp_path):
    assert "Did you mean 'trial'" in cli(home, "run", "trail").output
    assert f"Choose from {WINDOW}, {OTHER_WINDOW}" in cli(home, "run", "--partitions", "obs1y").output
    assert "no study file at" in cli(home, "run", "gone.yaml").output
    (tmp_path / "empty").mkdir()
    assert cli(home, "run", "--extract", tmp_path / "empty").exit_code == 1
    assert home.settings().extract is None


def test_check_refuses_a_wrong_model_setting(home):
    write_study(home, STUDY.replace("[logistic]", "[{model: logistic, settings: {penalti: l1}}]"))

    result = cli(home, "check")

    assert result.exit_code == 1
    assert "'penalti' of logistic" in result.output
    assert "is valid" not in result.output


def test_init_writes_a_study_that_check_accepts_and_keeps_edits(tmp_path):
    home = Home.open(tmp_path / "home")
    cli(home, "init")
    cli(home, "demo-data", home.path / "extract", "--patients", 300)
    with (home.studies / "my_study.yaml").open("a") as study:
        study.write("seed: 7\n")
    cli(home, "init")

    result = cli(home, "check")

    assert result.exit_code == 0
    assert "synthetic" in result.output
    assert "  hypertension: " in result.output
    assert "seed: 7" in (home.studies / "my_study.yaml").read_text()
    assert not (home.store / "current").exists()


def test_check_proposes_a_mapping_for_a_sites_own_tables(home, tmp_path):
    tables = clinic(20)
    people = tables["patients"].rename({"patient_id": "MRN", "birth_date": "DOB"})
    site = write_tables(
        tmp_path / "site",
        {"people_export": people, "dx_export": tables["diagnoses"].rename({"patient_id": "MRN"})},
    )

    result = cli(home, "check", "--extract", site)
    (site / "extract.yaml").write_text(result.stdout)

    assert result.exit_code == 1
    assert "20 patients" in cli(home, "check", "--extract", site).output


def test_a_long_simulation_is_announced_with_an_estimate(home):
    from ehr_assets.pipeline.estimating import estimate_seconds
    from ehr_assets.pipeline.graph import Graph

    graph = Graph.read(home)
    keys = graph.partitions("simulation")

    assert (
        estimate_seconds(home, graph, "simulation", keys, "paper")
        > 86_400
        > 120
        > estimate_seconds(home, graph, "simulation", keys[:2], "quick")
    )
