import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from ehr_assets.base.errors import UserError
from ehr_assets.base.shapes import Feature, Inputs, Sample, Table
from ehr_assets.models.contract import Budget
from ehr_assets.models.fitted import Fitted, prepared
from ehr_assets.models.recalibration import Recalibration
from ehr_assets.models.selection import information_gain
from ehr_assets.study.analysis import ModelChoice

RNG = np.random.default_rng(0)
FLAGS = np.column_stack([RNG.random((300, 4)) < 0.4, np.zeros(300)]).astype(np.float32)
LABELS = (RNG.random(300) < 0.1 + 0.5 * FLAGS[:, 2] + 0.3 * FLAGS[:, 0]).astype(int)
FEATURES = [Feature(name, kind="flag") for name in "abcde"]
SAMPLE = Sample(Inputs(Table.from_dense(FLAGS, FEATURES)), LABELS, np.ones(300), np.arange(300).astype(str))


def names(sample):
    return [feature.name for feature in sample.inputs.table.features]


def test_information_gain_is_mutual_information():
    expected = [mutual_info_score(LABELS, column.astype(int)) for column in FLAGS.T]

    assert information_gain(SAMPLE.inputs.table, LABELS, SAMPLE.weights) == pytest.approx(expected, abs=1e-12)


def test_training_rows_decide_the_vocabulary_and_the_selection():
    assert names(prepared(ModelChoice(model="logistic"), SAMPLE)) == list("abcd")
    assert names(prepared(ModelChoice(model="logistic", select=2), SAMPLE)) == list("ac")


def test_a_stored_model_finds_its_columns_by_name(tmp_path):
    choice = ModelChoice(model="logistic")
    fitted, _ = Fitted.fit(choice, prepared(choice, SAMPLE), Budget())
    fitted.save(tmp_path)
    others = Table.from_dense(
        np.column_stack([np.ones(300), FLAGS[:, ::-1]]), [Feature("new", kind="flag"), *FEATURES[::-1]]
    )

    assert Fitted.load(tmp_path).predict(Inputs(others)) == pytest.approx(fitted.predict(SAMPLE.inputs))


def test_an_unknown_setting_names_the_known_ones():
    with pytest.raises(UserError, match=r"'penalti' of logistic.*It takes: penalty"):
        Fitted.fit(ModelChoice(model="logistic", settings={"penalti": "l1"}), SAMPLE, Budget())


def test_recalibration_recovers_the_true_risk():
    scores, ages, is_male = (
        RNG.uniform(0.05, 0.95, 40_000),
        RNG.uniform(40, 84, 40_000),
        RNG.integers(2, size=40_000),
    )
    truth = 1 / (1 + np.exp(3 - np.log(scores / (1 - scores)) - 0.05 * (ages - 60) - 0.4 * is_male))
    people = np.column_stack([ages, is_male])

    recalibration = Recalibration.fit(scores, people, RNG.random(40_000) < truth, np.ones(40_000))

    assert recalibration.risks(scores, people) == pytest.approx(truth, abs=0.03)
