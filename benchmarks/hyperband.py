"""One Hyperband search for TSF-CNN on a simulated cohort: killed, resumed, and set beside no tuning."""

import multiprocessing
from pathlib import Path
from tempfile import TemporaryDirectory

from simulated import split

from ehr_assets.models.contract import Budget
from ehr_assets.models.registry import MODELS
from ehr_assets.simulation.grid import Condition

COHORT = split(Condition("shape", 0.75, 0.95, 0.25, "moderate", 1), 0)
TRIALS_BEFORE_THE_STOP = 10


def tune(checkpoints):
    return MODELS["tsf_cnn"].load()().tune(COHORT.train, Budget(), checkpoints)


def finished_trials(checkpoints):
    return {(path, path.stat().st_mtime_ns) for path in checkpoints.glob("*.txt")}


def auc_with(settings):
    model = MODELS["tsf_cnn"].load()(**settings)
    model.fit(COHORT.train, Budget())
    return COHORT.auc(model.predict(COHORT.test.inputs))


def main():
    with TemporaryDirectory() as folder:
        checkpoints = Path(folder)
        first = multiprocessing.get_context("spawn").Process(target=tune, args=(checkpoints,))
        first.start()
        while first.is_alive() and len(finished_trials(checkpoints)) < TRIALS_BEFORE_THE_STOP:
            first.join(1)
        first.kill()
        first.join()
        before = finished_trials(checkpoints)
        settings = tune(checkpoints)
        after = finished_trials(checkpoints)

    print(f"Synthetic data. Killed after {len(before)} of {len(after)} trials; {len(before - after)} ran again.")
    print(f"Chosen: {settings or 'the untuned settings'}\n")
    print("| TSF-CNN | Test AUC |\n|---|---|")
    print(f"| Untuned | {auc_with({}):.3f} |\n| Tuned | {auc_with(settings):.3f} |")
    print(f"| Ceiling | {COHORT.ceiling_auc:.3f} |")


if __name__ == "__main__":
    main()
