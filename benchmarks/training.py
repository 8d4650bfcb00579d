"""Times the same fits with plain `keras.fit` and with the engine. Run it on a quiet machine.

Each fit trains on 1,856 simulated series in batches of 64 for a fixed number of epochs, keeps the weights
with the best validation loss, and scores a test set. Both sides get the same input and the same schedule.
Building, tracing and compiling are timed; starting Python and importing TensorFlow are not.
"""

import argparse
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import fmean, geometric_mean

import numpy as np
from simulated import NETWORKS, Split, split

from ehr_assets.base.workers import count_cores, local_pool
from ehr_assets.models.contract import Budget
from ehr_assets.models.registry import MODELS
from ehr_assets.simulation.grid import Condition

CONDITION = Condition("magnitude", 0.75, 0.95, 0.25, "none", 1)
N_SERIES = 1856
VALIDATION_FOLDS = 5


def cohort_for(seed):
    """Enough rows that 1,856 remain beside the validation fold."""
    whole = split(CONDITION, seed)
    n_rows = N_SERIES * VALIDATION_FOLDS // (VALIDATION_FOLDS - 1)
    return Split(whole.train.take(np.arange(n_rows)), whole.test, whole.ceiling_auc)


def with_engine(name, cohort, seed, n_epochs):
    model = MODELS[name].load()(patience=n_epochs, validation_folds=VALIDATION_FOLDS)
    model.fit(cohort.train, Budget(seed, n_epochs))
    return cohort.auc(model.predict(cohort.test.inputs))


def prepared(name, cohort, seed):
    """The arrays that the engine would make. Plain Keras is handed them ready."""
    model = MODELS[name].load()()
    model.learn_input(cohort.train.inputs.series.values, seed)
    return [model.prepare(part.inputs)[1].arrays["x"] for part in (cohort.train, cohort.test)]


def with_keras(name, cohort, seed, n_epochs, x, x_test):
    import keras
    import plain_networks

    keras.utils.set_random_seed(seed)
    model = plain_networks.build(name, x.shape[1:])
    model.compile("adam", "sparse_categorical_crossentropy")
    y, is_held_out = cohort.train.labels, cohort.train.inner_folds(VALIDATION_FOLDS, seed) == 0
    model.fit(
        x[~is_held_out],
        y[~is_held_out],
        batch_size=64,
        epochs=n_epochs,
        verbose=0,
        validation_data=(x[is_held_out], y[is_held_out]),
        callbacks=[
            keras.callbacks.ReduceLROnPlateau("loss", factor=0.92, patience=3, min_delta=0),
            keras.callbacks.EarlyStopping(patience=n_epochs, restore_best_weights=True),
        ],
    )
    return cohort.auc(model.predict(x_test, batch_size=64, verbose=0)[:, 1])


def start(module, barrier):
    __import__(module)
    barrier.wait()


def started(pool, n_workers, module):
    """The pool, once every worker has imported the module."""
    with multiprocessing.get_context("spawn").Manager() as manager:
        list(pool.map(start, [module] * n_workers, [manager.Barrier(n_workers)] * n_workers))
    return pool


def timed(pool, function, fits):
    began = time.perf_counter()
    aucs = list(pool.map(function, *zip(*fits, strict=True)))
    return time.perf_counter() - began, fmean(aucs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--fits", type=int, default=8)
    parser.add_argument("--epochs", type=int, default=25)
    options = parser.parse_args()
    cohorts, n = [cohort_for(seed) for seed in range(options.fits)], count_cores()

    print(f"Synthetic data; {options.fits} fits of {options.epochs} epochs a network, on {n} cores.\n")
    print(f"| Network | Engine, s | Keras, s | Ratio | {n} one-thread Keras, s | Ratio | AUC | Keras's AUC |")
    print("|---" * 8 + "|")
    ratios = []
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # This process never loads the engine, whose settings for TensorFlow the baselines would inherit.
    with (
        started(local_pool(), n, "ehr_assets.models.networks.engine") as ours,
        started(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")), 1, "plain_networks") as plain,
        started(local_pool(), n, "plain_networks") as one_thread,
    ):
        for name in options.networks:
            fits = [(name, cohort, seed, options.epochs) for seed, cohort in enumerate(cohorts)]
            seconds, auc = timed(ours, with_engine, fits)
            fits = [(*fit, *ours.submit(prepared, *fit[:3]).result()) for fit in fits]
            plain_seconds, plain_auc = timed(plain, with_keras, fits)
            split_seconds, _ = timed(one_thread, with_keras, fits)
            ratios.append(plain_seconds / seconds)
            print(
                f"| `{name}` | {seconds:.1f} | {plain_seconds:.1f} | {ratios[-1]:.2f} | {split_seconds:.1f} "
                f"| {split_seconds / seconds:.2f} | {auc:.3f} | {plain_auc:.3f} |",
                flush=True,
            )
    print(f"\ngeomean {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
