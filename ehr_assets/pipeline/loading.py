"""From the extract's files to clean tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ehr_assets.base import db
from ehr_assets.base.errors import UserError
from ehr_assets.ingest.discover import discover
from ehr_assets.ingest.parse import mount, parse
from ehr_assets.ingest.sources import Extract, Source
from ehr_assets.pipeline.step import Task, save
from ehr_assets.qc.clean import clean
from ehr_assets.qc.summary import require_mostly_sound
from ehr_assets.store import fingerprints
from ehr_assets.store.objects import Facts, Output

if TYPE_CHECKING:
    from ehr_assets.pipeline.session import Session

PARSED = "parsed.duckdb"
REJECTED_SHARE = 0.05


@dataclass(frozen=True)
class Delivery:
    """The extract as it was when the run began."""

    extract: Extract
    digests: dict[Path, str]
    uses: list[str]
    origin: str
    """Tells one extract from another, however their files change."""

    def fingerprint(self, source: Source) -> str:
        digests = [self.digests[path] for path in source.files]
        return fingerprints.of(source.name, source.settings, digests, fingerprints.of_code("ingest"))

    @property
    def identity(self) -> Any:
        extract = self.extract
        sources = [self.fingerprint(source) for source in extract.sources]
        return self.origin, extract.end_date, extract.is_synthetic, extract.ignored, sources


def receive(session: Session) -> Delivery:
    path, uses = session.home.extract(session.settings), []
    origin = fingerprints.of(session.settings.extract if path else "demo")
    if path is None:
        demo = session.objects.get(fingerprints.of("demo", fingerprints.of_code("demo")), _write_demo)
        path, uses = demo.folder / "extract", [demo.fingerprint]
    extract = discover(path)
    paths = {path for source in extract.sources for path in source.files}
    return Delivery(extract, {path: session.digest(path) for path in paths}, uses, origin)


def _write_demo(folder: Path) -> Facts:
    from ehr_assets.demo.hospital import DEMO_PATIENTS, write_extract

    write_extract(folder / "extract", DEMO_PATIENTS, seed=0)
    return {}


def list_sources(task: Task, folder: Path) -> Facts:
    delivery = task.session.delivery
    extract = delivery.extract
    rows = [(source.name, delivery.digests[source.files[0]]) for source in extract.sources]
    notes = ["This extract is synthetic: its results describe no real patient."] if extract.is_synthetic else []
    notes += [f"Not read: {', '.join(extract.ignored)}."] if extract.ignored else []
    tables = {"extract": pl.DataFrame(rows, ["source", "digest"], orient="row")}
    return save(folder, tables, format=extract.format, notes=notes, uses=delivery.uses)


def parse_sources(task: Task, folder: Path) -> Facts:
    session, delivery = task.session, task.session.delivery
    parsed = [
        session.objects.get(delivery.fingerprint(source), partial(_parse, session, source)).fingerprint
        for source in delivery.extract.sources
    ]
    with session.connect() as con:
        mount_raw(con, session, parsed)
        views = ("raw_patients", "raw_events", "raw_periods")
        n_rows = {view: con.sql(f"SELECT count(*) FROM {view}").fetchall()[0][0] for view in views}
        columns = {
            view: dict(zip(con.view(view).columns, map(str, con.view(view).types), strict=True)) for view in views
        }
    return {"uses": parsed, "sizes": n_rows, "columns": columns}


def _parse(session: Session, source: Source, folder: Path) -> Facts:
    with session.connect() as con:
        parse(con, source, folder / PARSED)
    if any(session.digest(path) != session.delivery.digests[path] for path in source.files):
        raise UserError(f"{source.name} changed while it was being read. Run again once it has been copied in full.")
    return {}


def mount_raw(con: db.Connection, session: Session, parsed: Sequence[str]) -> None:
    mount(con, [session.objects.root / fingerprint / PARSED for fingerprint in parsed])


def clean_sources(task: Task, folder: Path) -> Facts:
    delivery = task.session.delivery
    extract, parsed = delivery.extract, task.inputs["raw"].facts["uses"]
    with task.session.connect() as con:
        mount_raw(con, task.session, parsed)
        end_date: date = clean(con, folder, extract.end_date)
    written = Output(folder)
    quality = written.read("quality")
    require_mostly_sound(quality)

    n_rows = pl.col("n_rows")
    shares = quality.group_by("source").agg(share=n_rows.filter(pl.col("outcome") == "rejected").sum() / n_rows.sum())
    doubtful = shares.filter(pl.col("share") > REJECTED_SHARE)["source"].sort().to_list()
    notes = (
        [f"Over 5% of the rows were rejected in {', '.join(doubtful)}. See the view rejected_rows."] if doubtful else []
    )
    coverage = {"end_date": end_date, "is_synthetic": extract.is_synthetic, "origin": delivery.origin}
    return save(
        folder,
        {"coverage": pl.DataFrame([coverage])},
        **coverage,
        format=extract.format,
        is_end_inferred=extract.end_date is None,
        ignored=extract.ignored,
        uses=parsed,
        notes=notes,
        checks={
            "rows_add_up": quality["n_rows"].sum() == sum(task.inputs["raw"].facts["sizes"].values()),
            "few_rejected": not doubtful,
        },
    )
