import numpy as np
import polars as pl
import pytest

from ehr_assets.base.errors import UserError
from ehr_assets.simulation.references import built_in, from_patients

YEARS = list(range(2000, 2016))


def history(patient_id, years, power):
    values = [float((year - 2000) ** power) for year in years]
    return pl.DataFrame({"patient_id": patient_id, "measure": "bmi", "year": years, "value": values})


def standardised(values):
    return (values - np.median(values)) / np.std(values)


def test_built_in_curves_are_nine_different_standardised_courses():
    curves = built_in()
    values = np.array(list(curves.values()))

    assert list(curves) == [f"{measure}_{i}" for measure in ("bmi", "glucose", "systolic") for i in (1, 2, 3)]
    assert values.shape == (9, 16)
    assert np.median(values, axis=1) == pytest.approx(0)
    assert values.std(axis=1) == pytest.approx(1)
    assert np.corrcoef(values)[np.triu_indices(9, 1)].max() < 0.98


def test_only_patients_with_sixteen_years_are_drawn_and_a_gap_takes_its_neighbours_mean():
    yearly = pl.concat(
        [
            history("complete", YEARS, 1),
            history("longer", [*YEARS, 2016, 2017], 3),
            history("one gap", [year for year in YEARS if year != 2005], 2),
            history("two years missing", [year for year in YEARS if year not in (2005, 2006)], 4),
            history("too short", YEARS[:-1], 5),
            history("constant", YEARS, 0),
        ]
    )
    steps = np.arange(16.0)
    filled = np.where(steps == 5, (16 + 36) / 2, steps**2)

    for seed in range(4):
        curves = from_patients(yearly, seed)
        assert list(curves) == ["bmi_1", "bmi_2", "bmi_3"]
        np.testing.assert_allclose(
            sorted(curves.values(), key=max), [standardised(each) for each in (steps, filled, steps**3)]
        )


def test_the_draw_follows_the_seed_and_not_the_order_of_rows():
    yearly = pl.concat(history(str(i), YEARS, 1 + i / 10) for i in range(20))
    first, shuffled, reseeded = (
        np.array(list(from_patients(rows, seed).values()))
        for rows, seed in [(yearly, 1), (yearly.sample(fraction=1, shuffle=True, seed=0), 1), (yearly, 2)]
    )

    assert np.array_equal(first, shuffled)
    assert not np.array_equal(first, reseeded)


@pytest.mark.parametrize("n_rows", [0, 16])
def test_too_few_long_histories_are_refused(n_rows):
    with pytest.raises(UserError, match="built-in curves"):
        from_patients(history("1", YEARS, 1).head(n_rows), 0)
