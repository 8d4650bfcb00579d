import numpy as np
import polars as pl
import pytest

from ehr_assets.clinical import growth
from ehr_assets_tests.tables import shared

SEXES = {1: "male", 2: "female"}


def test_scores_match_cdcs_program():
    rows = pl.read_csv(shared("oracles/cdc-zscores/cdc_sas_output_syngrowth.csv.gz"), infer_schema_length=None)
    sex, months = rows["sex"].replace_strict(SEXES), rows["agemos"].to_numpy()

    assert len(rows) == 17_191
    for measure, column in [("weight", "mod_waz"), ("height", "mod_haz"), ("bmi", "mod_bmiz")]:
        z = growth.chart(measure, sex, months).modified_z(rows[measure].to_numpy())
        np.testing.assert_allclose(z, rows[column], rtol=0, atol=1e-6)
    percentile = growth.chart("bmi", sex, months).percentile(rows["bmi"].to_numpy())
    np.testing.assert_allclose(percentile, rows["original_bmipct"], rtol=0, atol=1e-5)


def test_a_worked_example_and_where_there_is_no_chart():
    chart = growth.chart("bmi", pl.Series(["male", None, "male", "male"]), np.array([48.5, 48.5, 12, 241]))

    np.testing.assert_allclose(chart.modified_z(np.full(4, 12)), [-3.85, np.nan, np.nan, np.nan], atol=0.005)
    assert growth.bmi_class(np.full(4, 12), chart).to_list() == ["underweight", None, None, None]


@pytest.mark.parametrize(("rank", "limit"), list(enumerate(["P5", "P85", "P95", "severe"])))
def test_classes_change_at_the_published_percentiles(rank, limit):
    rows = pl.read_csv(shared("reference/bmiagerev.csv"), ignore_errors=True).drop_nulls()
    rows = rows.filter(pl.col("Agemos") < 240).with_columns(severe=(1.2 * pl.col("P95")).clip(None, 35))
    chart = growth.chart("bmi", rows["Sex"].replace_strict(SEXES), rows["Agemos"].to_numpy())

    assert set(growth.bmi_class(rows[limit].to_numpy() - 0.01, chart)) == {growth.BMI_CLASSES[rank]}
    assert set(growth.bmi_class(rows[limit].to_numpy() + 0.01, chart)) == {growth.BMI_CLASSES[rank + 1]}
