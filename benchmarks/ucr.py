"""Accuracy on ItalyPowerDemand, from the UCR archive, beside that published by Ismail Fawaz et al. 2019.

As there, no rows are kept for validation, and the weights with the lowest training loss are tested.
"""

import argparse
from pathlib import Path

import numpy as np

from ehr_assets.base.shapes import Feature, Inputs, Sample, Series
from ehr_assets.models.contract import Budget
from ehr_assets.models.registry import MODELS

PUBLISHED = {"mlp": 0.954, "fcnn": 0.961, "resnet": 0.963}
SEEDS = (0, 1, 2)


def read(path):
    """A `.ts` file: a header of `#` and `@` lines, then each series' values, a colon and its class."""
    lines = [line.replace(":", ",") for line in path.read_text().splitlines()]
    table = np.loadtxt(lines, np.float32, comments=["#", "@"], delimiter=",")
    series = Series(table[:, :-1, None], (Feature("demand"),))
    labels = (table[:, -1] == 2).astype(int)
    return Sample(Inputs(series=series), labels, np.ones(len(table)), np.arange(len(table)).astype(str))


def accuracy(name, train, test, seed):
    model = MODELS[name].load()(gaps="filled", validation_folds=None, batch_size=16)
    model.fit(train, Budget(seed))
    return np.mean((model.predict(test.inputs) > 0.5) == test.labels)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds ItalyPowerDemand_TRAIN.ts and ItalyPowerDemand_TEST.ts")
    folder = parser.parse_args().folder
    train, test = (read(folder / f"ItalyPowerDemand_{part}.ts") for part in ("TRAIN", "TEST"))

    print("| Network | Seeds | Mean | Published | Difference |\n|---|---|---|---|---|")
    for name, published in PUBLISHED.items():
        each = [accuracy(name, train, test, seed) for seed in SEEDS]
        listed, mean = ", ".join(f"{value:.3f}" for value in each), np.mean(each)
        print(f"| `{name}` | {listed} | {mean:.3f} | {published} | {mean - published:+.3f} |", flush=True)


if __name__ == "__main__":
    main()
