"""The GRU against a plain padded Keras GRU, on a synthetic cohort of the size of Chen et al.'s.

Run from the checkout: python -m benchmarks.gru. Both sides fit and validate on the same rows, each in a new
process, and are judged after whole epochs. Times include tracing, and leave out imports and making the data.
The target is the plain model's best validation AUROC, less 0.005.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from ehr_assets.base.shapes import Feature, Inputs, Sample, Visits
from ehr_assets.base.workers import count_cores
from ehr_assets.models.contract import Budget
from ehr_assets.models.networks.blueprint import keras, tf
from ehr_assets.models.networks.gru import GRU

N_FEATURES, MEAN_VISITS, MAX_VISITS, N_USUAL_CODES = 570, 28, 100, 12
MARGIN, PLAIN_PATIENCE, OUR_MAX_EPOCHS = 0.005, 3, 10


def cohort(n_rows: int) -> tuple[Sample, np.ndarray]:
    """The sample, and its validation rows. Patients' usual codes recur, and recent visits matter most."""
    rng = np.random.default_rng(0)
    lengths = rng.gamma(2.5, MEAN_VISITS / 2.5, n_rows).round().clip(5, MAX_VISITS).astype(int)
    offsets, owners = np.append(0, np.cumsum(lengths)), np.repeat(np.arange(n_rows), lengths)
    frequencies = 1 / (10 + np.arange(N_FEATURES))
    frequencies /= frequencies.sum()
    usual = rng.choice(N_FEATURES, (n_rows, N_USUAL_CODES), p=frequencies)
    visits = np.repeat(np.arange(len(owners)), 1 + rng.poisson(7, len(owners)))
    codes = usual[owners[visits], rng.integers(N_USUAL_CODES, size=len(visits))]
    is_new = rng.random(len(codes)) < 0.3
    codes[is_new] = rng.choice(N_FEATURES, is_new.sum(), p=frequencies)
    values = sparse.csr_array((np.ones(len(codes), bool), (visits, codes)), (len(owners), N_FEATURES))

    effects = rng.normal(size=N_FEATURES) * (rng.random(N_FEATURES) < 0.2)
    visits_back = offsets[owners + 1] - np.arange(len(owners))
    burden = np.bincount(owners, values @ effects * 0.9**visits_back)
    labels = rng.random(n_rows) < expit(1.3 * (burden - burden.mean()) / burden.std() - 2.6)

    features = tuple(Feature(f"code_{i}", kind="flag") for i in range(N_FEATURES))
    shape = Visits(values.astype(np.float32), offsets, 26 * visits_back.astype(np.float32), features)
    sample = Sample(Inputs(visits=shape), labels.astype(int), np.ones(n_rows), np.arange(n_rows).astype(str))
    return sample, np.flatnonzero(sample.inner_folds(GRU().settings.validation_folds, Budget().seed) == 0)


def padded(visits: Visits) -> np.ndarray:
    lengths = np.diff(visits.offsets)
    owners = np.repeat(np.arange(len(visits)), lengths)
    visit, code = visits.values.nonzero()
    dense = np.zeros((len(visits), lengths.max(), N_FEATURES), np.uint8)
    dense[owners[visit], visit - visits.offsets[owners[visit]], code] = 1
    return dense


def plain(n_rows: int, max_seconds: float) -> list[tuple[float, float]]:
    """Seconds so far and validation AUROC after each epoch. No epoch starts that would overrun the limit."""
    tf.config.threading.set_intra_op_parallelism_threads(count_cores())
    tf.config.threading.set_inter_op_parallelism_threads(count_cores())
    keras.utils.set_random_seed(0)
    sample, held_out = cohort(n_rows)
    dense = padded(sample.inputs.visits)
    x, y = np.delete(dense, held_out, 0), np.delete(sample.labels, held_out)
    start, history, l2 = time.perf_counter(), [], keras.regularizers.L2(0.001)
    model = keras.Sequential(
        [
            keras.Input(dense.shape[1:]),
            keras.layers.Masking(),
            keras.layers.GRU(256, kernel_regularizer=l2, recurrent_regularizer=l2),
            keras.layers.Dense(1, "sigmoid", kernel_regularizer=l2),
        ]
    )
    model.compile("adam", "binary_crossentropy")

    def validate(epoch: int, _logs: dict) -> None:
        auroc = roc_auc_score(sample.labels[held_out], model.predict(dense[held_out], 256, verbose=0))
        history.append((seconds := time.perf_counter() - start, auroc))
        print(f"plain, epoch {epoch + 1}: {seconds:.1f} s, AUROC {auroc:.4f}", flush=True)
        has_stalled = epoch - np.argmax([each for _, each in history]) >= PLAIN_PATIENCE
        model.stop_training = has_stalled or seconds * (epoch + 2) / (epoch + 1) > max_seconds
        if model.stop_training:
            print("plain stopped", "early" if has_stalled else f"for the limit of {max_seconds:.0f} s")

    model.fit(x, y, 10, 100, verbose=0, callbacks=[keras.callbacks.LambdaCallback(on_epoch_end=validate)])
    return history


def ours(n_rows: int, n_epochs: int) -> tuple[float, float, float]:
    """Seconds, validation AUROC and the whole process's peak memory in GB, with the default settings."""
    sample, held_out = cohort(n_rows)
    start, model = time.perf_counter(), GRU()
    model.fit(sample, Budget(max_epochs=n_epochs))
    seconds = time.perf_counter() - start
    auroc = roc_auc_score(sample.labels[held_out], model.predict(sample.inputs.take(held_out)))
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return seconds, auroc, peak_bytes / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=34_500)
    parser.add_argument("--plain-seconds", type=float, default=480, help="the plain model's time limit")
    options = parser.parse_args()
    print(f"synthetic: {options.rows} rows, about {MEAN_VISITS} visits (at most {MAX_VISITS}),", end=" ")
    print(f"{N_FEATURES} features; plain on {count_cores()} cores, ours on 1", flush=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        history = pool.submit(plain, options.rows, options.plain_seconds).result()
        target = max(auroc for _, auroc in history) - MARGIN
        plain_seconds = next(seconds for seconds, auroc in history if auroc >= target)
        print(f"target AUROC {target:.4f}, which plain reached in {plain_seconds:.1f} s")
        for n_epochs in range(1, OUR_MAX_EPOCHS + 1):
            seconds, auroc, peak_gb = pool.submit(ours, options.rows, n_epochs).result()
            print(f"ours, {n_epochs} epochs: {seconds:.1f} s, AUROC {auroc:.4f}, peak {peak_gb:.2f} GB")
            if auroc >= target:
                print(f"ratio {plain_seconds / seconds:.1f}")
                return 0
    print("ours did not reach the target\nratio 0")
    return 1


if __name__ == "__main__":
    sys.exit(main())
