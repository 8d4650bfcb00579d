"""Sets `auto` beside the models of each bundled study, on the synthetic demo extract and the study's own splits.

Each study runs under the quick profile, in one window. AUROC is that of the held-out rows.
"""

from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import yaml

from benchmarks.scale import WINDOWS
from benchmarks.timing import BENCH, EHR_ASSETS, note, row, run, verdict
from ehr_assets.api import Results
from ehr_assets.study.loader import BUNDLED

MARGIN = 0.005


def with_auto(study: str, seed: int, folder: Path) -> Path:
    document = yaml.safe_load((BUNDLED / f"{study}.yaml").read_bytes())
    document["models"].append("auto")
    (path := folder / f"{study}_{seed}.yaml").write_text(yaml.safe_dump(document | {"seed": seed}, sort_keys=False))
    return path


def aurocs(study: str, seed: int, home: str) -> pl.DataFrame:
    path = with_auto(study, seed, Path(home))
    run([*EHR_ASSETS, "run", path, "--until", "metrics", "--partitions", WINDOWS[study], "--home", home])
    areas = Results(home).table(path.stem, "metrics").filter(metric="auroc").select("model", "value")
    note(f"{study}, seed {seed}: {dict(areas.iter_rows())}")
    return areas


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=WINDOWS, default=list(WINDOWS))
    parser.add_argument("--seeds", type=int, default=1, help="average over this many splits")
    options = parser.parse_args()
    BENCH.mkdir(exist_ok=True)
    row("Study", "`auto`", "Best single model", f"Within {MARGIN}")
    row(*["---"] * 4)
    with TemporaryDirectory(dir=BENCH) as home:
        for study in options.studies:
            areas = pl.concat(aurocs(study, seed, home) for seed in range(options.seeds)).group_by("model").mean()
            ours = areas.filter(model="auto")["value"].item()
            name, best = areas.filter(pl.col("model") != "auto").top_k(1, by="value").row(0)
            row(f"`{study}`", f"{ours:.4f}", f"`{name}`, {best:.4f}", verdict(ours >= best - MARGIN))


if __name__ == "__main__":
    main()
