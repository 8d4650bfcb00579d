import numpy as np
import pytest

from ehr_assets.models.splits import CHOICE, make_splits
from ehr_assets.study.analysis import Validation

IDS = np.repeat([f"p{i}" for i in range(400)], 3)
YEARS = np.tile([2010, 2012, 2014], 400)


@pytest.mark.parametrize("plan", [{"folds": 4, "repeats": 2}, {"hold_out": 0.3}, {"hold_out": 0.3, "folds": 3}])
def test_no_patient_is_on_two_sides(plan):
    for split in make_splits(Validation(**plan), IDS, YEARS, seed=0):
        sides = [set(IDS[rows]) for rows in (split.train, split.validation, split.test)]
        assert sum(map(len, sides)) == len(set().union(*sides)) > 250


def test_each_repeat_tests_every_row_once_and_differently():
    splits = make_splits(Validation(folds=4, repeats=2), IDS, YEARS, seed=0)

    for repeat in splits[:4], splits[4:]:
        assert sorted(np.concatenate([split.test for split in repeat])) == list(range(len(IDS)))
    assert splits[0].test.tolist() != splits[4].test.tolist()


def test_other_patients_move_nobody():
    few = IDS[::-7]
    plan = Validation(hold_out=0.3, folds=3)

    for big, small in zip(make_splits(plan, IDS, YEARS, 0), make_splits(plan, few, YEARS[::-7], 0), strict=True):
        assert set(few[small.test]) == set(IDS[big.test]) & set(few)
        assert set(few[small.train]) == set(IDS[big.train]) & set(few)


def test_rolling_origin_trains_two_years_back_and_chooses_among_training_rows():
    splits = make_splits(Validation(rolling_origin=True), IDS, YEARS, seed=0)

    years = [
        (split.name, *(set(YEARS[rows]) for rows in (split.train, split.validation, split.test))) for split in splits
    ]
    assert years == [
        ("2012", {2010}, set(), {2012}),
        ("2014", {2012}, set(), {2014}),
        (CHOICE, {2010}, {2010}, set()),
    ]
