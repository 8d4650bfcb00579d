import re
import subprocess
import sys
from collections import Counter
from dataclasses import astuple
from itertools import combinations, product

import pytest
from scipy.stats.contingency import association, crosstab

from ehr_assets.simulation.grid import conditions

PAPER = {
    "kind": ["magnitude", "shape"],
    "effect": [0.25, 0.75, 1.25, 1.75, 2.25, 2.75],
    "dispersion": [0.25, 0.6, 0.95, 1.3, 1.65, 2.0],
    "missingness": [0, 0.1, 0.25, 0.5],
    "irregularity": ["none", "moderate", "high"],
    "imbalance": [1, 0.75, 0.5, 0.25],
}
OWN = PAPER | {"effect": [1], "dispersion": [1, 2], "noise": [0, 0.5], "informative_missingness": [0, 0.3, 1]}


@pytest.fixture(scope="module")
def grid():
    return conditions(PAPER)


def test_the_grid_holds_each_combination_once(grid):
    assert Counter(astuple(condition)[:6] for condition in grid) == Counter(product(*PAPER.values()))
    assert len(grid) == 3456


def test_keys_are_distinct_and_safe_as_file_names():
    keys = [condition.key for condition in conditions(OWN)]

    assert len(set(keys)) == len(list(product(*OWN.values())))
    assert all(re.fullmatch(r"[a-z0-9_.]+", key) for key in keys)


def test_the_first_two_cover_both_kinds_and_the_heaviest_missingness(grid):
    assert [condition.kind for condition in grid[:2]] == ["shape", "magnitude"]
    assert grid[0].missingness == 0.5


@pytest.mark.parametrize("factor", PAPER)
def test_every_leading_run_has_even_levels(grid, factor):
    counts = dict.fromkeys(PAPER[factor], 0)
    for n, condition in enumerate(grid, 1):
        counts[getattr(condition, factor)] += 1
        assert max(counts.values()) - min(counts.values()) <= 1 + n // 50


@pytest.mark.parametrize(("n", "limit"), [(24, 0.5), (72, 0.3), (300, 0.15)])
def test_no_two_factors_are_confounded(grid, n, limit):
    for pair in combinations(PAPER, 2):
        table = crosstab(*([getattr(condition, factor) for condition in grid[:n]] for factor in pair)).count
        assert association(table, method="cramer") < limit, pair


def test_the_order_in_which_levels_are_written_changes_nothing():
    assert conditions({name: OWN[name][::-1] for name in reversed(OWN)}) == conditions(OWN)


def test_listing_conditions_needs_no_numpy():
    code = "import sys, ehr_assets.simulation.grid; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
