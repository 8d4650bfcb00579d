import numpy as np
import pytest

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks.dense import MLP
from ehr_assets.models.networks.hyperband import search
from ehr_assets.models.registry import MODELS

LABELS = np.arange(200) % 2
VALUES = np.random.default_rng(0).normal(LABELS[:, None, None], 1, (200, 4, 1)).astype(np.float32)
SAMPLE = Sample(Inputs(series=Series(VALUES, (Feature("m"),))), LABELS, np.ones(200), np.arange(200).astype(str))


def create_recording_network(stop_after=None):
    """A network whose loss is its width, and a list of the fits that it finished."""
    fits = []

    class Recorded(MLP):
        def fit(self, train, budget):
            if len(fits) == stop_after:
                raise KeyboardInterrupt
            fits.append((self.settings, len(train), budget.max_epochs))
            return {"loss": sum(self.settings.units) / budget.max_epochs}

    return Recorded, fits


def test_a_search_halves_by_three_on_a_fifth_of_the_rows_and_prints_nothing(tmp_path, capsys):
    network, fits = create_recording_network()

    best = network(dropout=(0, 0, 0)).tune(SAMPLE, Budget(), tmp_path)

    assert {(n_rows, n_epochs) for _, n_rows, n_epochs in fits} == {(40, 2), (40, 4), (40, 10), (40, 30)}
    assert {settings.dropout for settings, *_ in fits} == {(0, 0, 0)}
    assert best.keys() == {"units", "batch_size"}
    assert sum(best["units"]) == min(sum(settings.units) for settings, _, n_epochs in fits if n_epochs == 30)
    assert capsys.readouterr() == ("", "")


def test_a_stopped_search_resumes_where_it_was(tmp_path):
    (whole, all_fits), (stopped, before), (resumed, after) = (
        create_recording_network(),
        create_recording_network(7),
        create_recording_network(),
    )
    budget = Budget(max_epochs=9)
    expected = whole().tune(SAMPLE, budget, tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        stopped().tune(SAMPLE, budget, tmp_path / "stopped")

    assert resumed().tune(SAMPLE, budget, tmp_path / "stopped") == expected
    assert before + after == all_fits


def test_the_untuned_settings_stand_if_no_trial_beats_them(tmp_path):
    network, _ = create_recording_network()

    assert search(network(), {"units": (600, 700)}, SAMPLE, Budget(max_epochs=3), tmp_path) == {}


def test_a_search_drives_the_engine(tmp_path):
    model = MLP(units=(32, 32, 32), learning_rate=0.01, validation_folds=None)

    best = search(model, {"batch_size": (2, 512)}, SAMPLE, Budget(max_epochs=2), tmp_path)

    assert best == {"batch_size": 2}


@pytest.mark.parametrize("name", ["fcnn", "tsf_cnn", "resnet", "rnn_fcn", "c_rnn", "transformer"])
def test_every_proposal_is_a_valid_setting(name, tmp_path, monkeypatch):
    network = MODELS[name].load()
    monkeypatch.setattr(network, "fit", lambda self, *_: {"loss": -len(self.settings.model_fields_set)})

    best = network().tune(SAMPLE, Budget(max_epochs=1), tmp_path)

    assert network(**best).settings.model_fields_set == {*network.choices, "batch_size"}
