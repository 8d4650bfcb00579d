"""How near each untuned model comes to the best possible AUC, on simulated series that are half missing.

Six conditions of each kind, 2,000 controls, one fold of three. A stopped run resumes from .bench/.
"""

import argparse
import hashlib
import json
from dataclasses import replace
from importlib.metadata import version
from itertools import product
from pathlib import Path

import numpy as np
from simulated import NETWORKS, split

from ehr_assets.base.shapes import Inputs, Series
from ehr_assets.models.contract import Budget
from ehr_assets.models.registry import MODELS
from ehr_assets.models.series_input import fill
from ehr_assets.simulation.grid import Condition

ROOT = Path(__file__).parents[1]
KINDS = ("magnitude", "shape")
LEVELS = [
    # Effect, dispersion, irregularity and cases per control. Each ceiling is under 0.95.
    (0.25, 0.25, "none", 1),
    (0.25, 0.95, "moderate", 0.75),
    (0.75, 0.6, "high", 0.5),
    (0.75, 2, "none", 0.25),
    (1.25, 1.3, "moderate", 1),
    (1.75, 1.65, "high", 0.75),
]
CONDITIONS = [Condition(kind, e, d, 0.5, gaps, cases) for kind in KINDS for e, d, gaps, cases in LEVELS]


def flattened(inputs, gaps):
    series = inputs.series
    return Inputs(table=(series if gaps == "aware" else Series(fill(series.values), series.features)).flatten())


def fit(name, gaps, number):
    cohort = split(CONDITIONS[number], number)
    train, test = cohort.train, cohort.test.inputs
    if MODELS[name].is_network:
        model = MODELS[name].load()(gaps=gaps, validation_folds=3)
    else:
        model = MODELS[name].load()()
        train, test = replace(train, inputs=flattened(train.inputs, gaps)), flattened(test, gaps)
    facts = model.fit(train, Budget(seed=number))
    return {"auc": cohort.auc(model.predict(test)), "ceiling": cohort.ceiling_auc, **facts}


def cache_for_this_code():
    package = ROOT / "ehr_assets"
    sources = [path for part in ("base", "models", "simulation") for path in (package / part).rglob("*.py")]
    sources += [Path(__file__), Path(__file__).with_name("simulated.py")]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(sources)))
    digest.update(" ".join(map(version, ["keras", "lightgbm", "scikit-learn", "tensorflow"])).encode())
    folder = ROOT / ".bench" / f"ceiling-{digest.hexdigest()[:16]}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def fit_once(cache, name, gaps, number):
    path = cache / f"{name}-{gaps}-{number}.json"
    if not path.exists():
        draft = path.with_suffix(".draft")
        draft.write_text(json.dumps(fit(name, gaps, number)))
        draft.replace(path)
    return json.loads(path.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    every_model = [*NETWORKS, "logistic", "lightgbm"]
    parser.add_argument("--models", nargs="+", choices=every_model, default=every_model)
    parser.add_argument("--gaps", nargs="+", choices=["aware", "filled"], default=["aware", "filled"])
    options = parser.parse_args()
    cache = cache_for_this_code()
    columns = list(product(KINDS, options.gaps))

    print("Synthetic data. Mean test AUC over six cohorts, and in brackets its distance below the ceiling.\n")
    print("| Model | " + " | ".join(f"{kind.capitalize()}, {gaps}" for kind, gaps in columns) + " |")
    print("|---" * (len(columns) + 1) + "|")
    for name in options.models:
        cells, ceilings = [], []
        for kind, gaps in columns:
            numbers = [number for number, condition in enumerate(CONDITIONS) if condition.kind == kind]
            fits = [fit_once(cache, name, gaps, number) for number in numbers]
            auc, ceiling = np.mean([(each["auc"], each["ceiling"]) for each in fits], axis=0)
            cells.append(f"{auc:.3f} ({ceiling - auc:.3f})")
            ceilings.append(f"{ceiling:.3f}")
        print(f"| `{name}` | {' | '.join(cells)} |", flush=True)
    print(f"| Ceiling | {' | '.join(ceilings)} |")


if __name__ == "__main__":
    main()
