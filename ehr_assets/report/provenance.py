"""What is needed to make the same results again."""

from collections.abc import Iterator, Mapping
from importlib.metadata import version
from platform import python_version

from ehr_assets.report.page import Block, Table, Text
from ehr_assets.study.analysis import Profile
from ehr_assets.study.schema import Study

LIBRARIES = (
    "ehr-assets",
    "duckdb",
    "polars",
    "numpy",
    "scipy",
    "scikit-learn",
    "lightgbm",
    "tensorflow",
    "keras",
)


def provenance(study: Study, profile: Profile, fingerprints: Mapping[str, str]) -> Iterator[Block]:
    versions = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    yield Text(
        f"Study {study.name}, profile {profile}, seed {study.seed}. Python {python_version()}, {versions}. "
        "Every table is saved as CSV and every figure as SVG, in the folder of this report's name."
    )
    note = "Each stands for the data, settings and code that made that output."
    rows = sorted(fingerprints.items())
    yield Table("fingerprints", "Fingerprints", ["Output", "Fingerprint"], rows, note=note, text_columns=2)
