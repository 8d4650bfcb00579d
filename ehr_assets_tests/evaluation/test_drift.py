import numpy as np
import pytest

from ehr_assets.base.shapes import Feature, Table
from ehr_assets.evaluation.drift import drift

N_CODES = 300
FEATURES = [Feature("hba1c"), Feature("visits", kind="count")]
FEATURES += [Feature(f"code {i}", kind="flag") for i in range(N_CODES)]


def patients(n_rows, seed):
    rng = np.random.default_rng(seed)
    hba1c = np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(7, 1, n_rows))
    codes = rng.random((n_rows, N_CODES)) < 0.3 / np.arange(1, N_CODES + 1)
    return np.column_stack([hba1c, rng.poisson(3, n_rows), codes]), rng.beta(1, 9, n_rows)


def check(before, after, features=FEATURES):
    tables = Table.from_dense(before[0], FEATURES), Table.from_dense(after[0], features)
    return drift(*tables, before[1], after[1])


def drifted(*arguments):
    return set(check(*arguments).filter("has_drifted")["name"])


@pytest.mark.parametrize(("n_before", "n_after"), [(2000, 1), (2000, 15), (60, 60), (40, 2000), (500, 500)])
def test_chance_raises_no_alarm(n_before, n_after):
    assert not any(drifted(patients(n_before, seed), patients(n_after, 100 + seed)) for seed in range(20))


@pytest.mark.parametrize(
    ("column", "change"),
    [
        (0, lambda values: values + 1),
        (
            0,
            lambda values: np.where(np.arange(len(values)) % 2, np.nan, values),
        ),  # one laboratory's feed is lost
        (1, lambda values: values * 2),
        (2, lambda values: values * 0),
    ],
)
def test_only_the_changed_feature_has_drifted(column, change):
    columns, scores = patients(1000, 1)
    columns[:, column] = change(columns[:, column])

    assert drifted(patients(2000, 0), (columns, scores)) == {FEATURES[column].name}


def test_scores_drift():
    columns, scores = patients(1000, 1)

    assert drifted(patients(2000, 0), (columns, 2 * scores)) == {"score"}


def test_a_flags_index_is_the_closed_form():
    before, after = patients(2000, 0), patients(2000, 1)
    before[0][:, 2], after[0][:, 2] = np.arange(2000) < 400, np.arange(2000) < 1000

    found = check(before, after).filter(name="code 0")["statistic"].item()

    assert found == pytest.approx(0.3 * np.log(0.5 / 0.2) - 0.3 * np.log(0.5 / 0.8), rel=0.01)


def test_a_renamed_code_is_unseen():
    rows = patients(2000, 0)
    renamed = [*FEATURES[:2], Feature("new code", kind="flag"), *FEATURES[3:]]

    found = check(rows, rows, renamed).filter(subject="unseen codes")

    assert found["statistic"].item() == pytest.approx(rows[0][:, 2].sum() / np.count_nonzero(rows[0][:, 1:]))
    assert found["has_drifted"].item()


def test_nobody_to_score_gives_no_rows():
    assert check(patients(100, 0), patients(0, 1)).is_empty()
