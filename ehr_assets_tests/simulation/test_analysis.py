import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ehr_assets.simulation.analysis import summarise
from ehr_assets_tests.tables import shared, table

DEFAULTS = {
    **{"kind": "shape", "irregularity": "none", "reference": "bmi_1", "epochs": 20},
    **dict.fromkeys(["effect", "dispersion", "imbalance", "train_auc", "ceiling_auc", "seconds"], 1.0),
    **dict.fromkeys(["missingness", "overlap", "precision", "recall", "specificity", "f1"], 0.5),
}


def metrics(rows):
    numbers = [name for name in rows.columns if name == "auc" or isinstance(DEFAULTS.get(name), float)]
    missing = {name: pl.lit(value) for name, value in DEFAULTS.items() if name not in rows.columns}
    return rows.cast(dict.fromkeys(numbers, pl.Float64)).with_columns(**missing)


FITS = metrics(
    table("""
        condition | kind      | irregularity | overlap | ceiling_auc | model  | auc
        a         | shape     | high         | 1.0     | 0.9         | good   | 0.9
        a         | shape     | high         | 1.0     | 0.9         | poor   | 0.7
        a         | shape     | high         | 1.0     | 0.9         | broken |       # never has an AUC
        b         | shape     | none         | 0.3     | 1.0         | good   | 0.8   # a tie
        b         | shape     | none         | 0.3     | 1.0         | poor   | 0.8
        c         | magnitude | none         | 0.0     | 0.8         | good   |       # so c is not ranked
        c         | magnitude | none         | 0.0     | 0.8         | poor   | 0.6
    """)
)


@pytest.mark.parametrize("name", ["garcia_herrera_2008", "cd_diagram_example"])
def test_ranks_and_tests_match_r(name):
    def oracle(file):
        return pl.read_csv(shared(f"oracles/friedman/{file}.csv"))

    accuracies = oracle(name)
    if "dataset" in accuracies:
        accuracies = accuracies.unpivot(index="dataset").select("variable", "dataset", "value")
    accuracies.columns = ["model", "condition", "auc"]
    expected = oracle("friedman").filter(table=name).row(0, named=True)
    pairs = oracle("nemenyi_pairs").filter(table=name)

    summary = summarise(metrics(accuracies))

    assert summary["friedman"].select("n", "n_models", "statistic", "p", "critical_difference").row(0) == pytest.approx(
        [expected[column] for column in ("n", "k", "chi2_tie_corrected", "p_tie_corrected", "cd_05_df_inf")]
    )
    assert dict(summary["ranking"].select("model", "mean_rank").rows()) == pytest.approx(
        dict(oracle("mean_ranks").filter(table=name).select("model", "mean_rank").rows())
    )
    ours = {frozenset([a, b]): (p, is_significant) for a, b, _, p, is_significant in summary["pairs"].rows()}
    assert len(ours) == len(pairs) == 10
    for _, a, b, p in pairs.rows():
        assert ours[frozenset([a, b])] == (pytest.approx(p, rel=1e-4), p < 0.05)


def test_ranks_use_complete_cohorts_and_means_use_every_fit():
    summary = summarise(FITS)
    columns = ["model", "mean_rank", "n_fits", "auc", "distance_to_ceiling", "train_test_gap"]

    assert summary["ranking"].select(columns).rows() == [
        pytest.approx(("good", 1.25, 2, 0.85, 0.1, 0.15)),
        pytest.approx(("poor", 1.75, 3, 0.7, 0.2, 0.3)),
        ("broken", None, 0, None, None, None),
    ]
    # With two models, Friedman's is the sign test's statistic: (wins - losses)^2 / (wins + losses).
    assert summary["friedman"].select("n", "statistic").row(0) == (2, 1)


def test_levels_are_split_by_kind_and_come_in_their_natural_order():
    summary = summarise(FITS)

    def levels(factor):
        return summary["by_factor"].filter(factor=factor, model="poor").select("kind", "level", "auc").rows()

    assert levels("irregularity") == [
        ("magnitude", "none", 0.6),
        ("shape", "none", 0.8),
        ("shape", "high", 0.7),
    ]
    assert levels("overlap") == [
        ("magnitude", "0-10%", 0.6),
        ("shape", "30-40%", 0.8),
        ("shape", "90-100%", 0.7),
    ]
    assert summary["by_effect_and_dispersion"]["auc"].to_list() == pytest.approx([0.6, 0.85, 0.75])


@pytest.mark.parametrize(
    ("fits", "reason"),
    [
        (FITS.clear(), "fewer than two cohorts"),
        (FITS.with_columns(auc=None), "fewer than two cohorts"),
        (FITS.filter(condition="a"), "fewer than two cohorts"),
        (FITS.filter(model="poor"), "one model"),
        (FITS.filter(pl.col("model") != "broken").with_columns(auc=1.0), "tie"),
    ],
)
def test_an_undefined_test_is_null_with_a_reason(fits, reason):
    summary = summarise(fits)

    assert summary["friedman"].select("statistic", "p", "critical_difference").row(0) == (None, None, None)
    assert reason in summary["friedman"]["reason"].item()
    assert summary["pairs"].is_empty()


def test_the_order_of_rows_changes_nothing():
    for ours, reversed_ in zip(summarise(FITS).values(), summarise(FITS.reverse()).values(), strict=True):
        assert_frame_equal(ours, reversed_, check_exact=True)
