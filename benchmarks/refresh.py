"""Times a first load of 100,000 synthetic patients, a refresh with nothing to do, and parsing 1% more rows."""

import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import BENCH, EHR_ASSETS, require, run
from ehr_assets.demo.hospital import write_extract
from ehr_assets.pipeline.refresh import stale_work
from ehr_assets.pipeline.session import Session
from ehr_assets.store.home import Home

N_PATIENTS = 100_000


def main():
    BENCH.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=BENCH) as folder:
        home = Home.open(folder)
        write_extract(extract := home.path / "extract", N_PATIENTS, seed=1)
        command = [*EHR_ASSETS, "run", "hba1c", "--home", folder, "--until", "cohort"]
        first = run(command).step_seconds

        began = time.perf_counter()
        require(not stale_work(Session(home)), "Something is stale straight after a run.")
        print(f"Nothing to do: the sensor's rule takes {time.perf_counter() - began:.1f} s, ", end="")
        print(f"and the whole command {run(command).seconds:.1f} s.")

        n_rows = sum(path.read_bytes().count(b"\n") for path in extract.glob("*.csv"))
        with (extract / "measurements.csv").open() as old:
            Path(extract / "measurements_2.csv").write_text("".join(islice(old, 1 + n_rows // 100)))
        second = run(command).step_seconds
    parsing = [steps["extract"] + steps["raw"] for steps in (first, second)]
    print(f"First load of {n_rows:,} rows: {first}\nWith 1% more: {second}\nshare {parsing[1] / parsing[0]:.3f}")


if __name__ == "__main__":
    main()
