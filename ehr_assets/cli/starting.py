"""Commands for getting started: `init`, `check` and `demo-data`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ehr_assets.base.errors import UserError
from ehr_assets.cli.options import EXTRACT, home_option, open_home

if TYPE_CHECKING:
    from ehr_assets.pipeline.session import Session

TEMPLATE = Path(__file__).with_name("my_study.yaml")


@click.command()
@home_option
def init(home: Path | None) -> None:
    """Start a home, with a commented study to edit."""
    from ehr_assets.store import files
    from ehr_assets.study.loader import json_schema

    opened = open_home(home)
    (opened.path / "extract").mkdir(exist_ok=True)
    files.write_text(opened.path / "study.schema.json", json.dumps(json_schema(), indent=1))
    study = opened.studies / TEMPLATE.name
    if not study.exists():
        files.write_text(study, TEMPLATE.read_text(encoding="utf-8"))
    click.echo(f"Put your extract in {opened.path / 'extract'}, or name it with --extract.")
    click.echo(f"Edit {study}, then use `ehr-assets check` and `ehr-assets run`.")


@click.command()
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@click.option("--extract", type=EXTRACT, help="Check this extract in place of the home's.")
@home_option
def check(studies: tuple[str, ...], extract: Path | None, home: Path | None) -> None:
    """Validate the extract and studies. It fits nothing and changes no result."""
    from ehr_assets.pipeline.graph import Graph
    from ehr_assets.pipeline.session import Session

    session = Session(open_home(home), is_trial=True, extract=extract and str(extract))
    paths = [Path(study) for study in studies if Path(study).is_file()]
    session.graph = graph = Graph.read(session.home, paths)
    names = [*(study for study in studies if not Path(study).is_file()), *graph.given] or graph.active
    errors = [graph.faults[name] for name in names if name in graph.faults]
    checked = [graph.study(name).name for name in names if name not in graph.faults]
    try:
        _check_extract(session)
        for name in checked:
            _check_study(session, name)
    except UserError as error:
        errors.append(error)
    for fault in errors:
        click.echo(f"Error: {fault}", err=True)
    sys.exit(bool(errors))


def _check_extract(session: Session) -> None:
    from ehr_assets.base.disclosure import Disclosure
    from ehr_assets.ingest.propose import propose

    count, path = Disclosure(session.settings.exact_counts).count, session.home.extract(session.settings)
    try:
        outputs = session.require((step, None) for step in session.graph.with_upstream([session.graph.steps["events"]]))
    except UserError:
        if path and path.is_dir() and not (path / "extract.yaml").exists():
            click.echo(
                "If these are your site's own tables, save this as extract.yaml beside them, and edit it:\n",
                err=True,
            )
            click.echo(propose(path))
        raise
    clean = outputs["events"]
    patients, events = count(clean.n_rows["patients"]), count(clean.n_rows["events"])
    end = f"{clean.facts['end_date']}{' (inferred)' * clean.facts['is_end_inferred']}"
    click.echo(f"Extract ({clean.facts['format']}): {patients} patients and {events} events, up to {end}.")
    for source, outcome, reason, n_rows in (
        clean.read("quality")
        .sort("source", "outcome", "reason")
        .select("source", "outcome", "reason", "n_rows")
        .iter_rows()
    ):
        click.echo(f"  {source}: {count(n_rows)} {outcome}{f' ({reason})' if reason else ''}")
    for note in (*outputs["extract"].facts["notes"], *clean.facts["notes"]):
        click.echo(f"  {note}")


def _check_study(session: Session, name: str) -> None:
    from ehr_assets.base.disclosure import Disclosure
    from ehr_assets.cohort.concepts import count_patients, find_concepts
    from ehr_assets.models.fitted import unfitted
    from ehr_assets.study.schema import PatientStudy

    study, keys = session.graph.study(name), session.graph.partitions(name)
    # Loading a study does not validate `settings`, because that imports each model's library.
    for choice in study.models:
        if choice.settings:
            unfitted(choice)
    click.echo(
        f"\n{name} is valid. Partitions: {', '.join(keys[:12])}{f' and {len(keys) - 12:,} more' * (len(keys) > 12)}."
    )
    if isinstance(study, PatientStudy):
        names = (
            {*study.concepts, *study.phenotypes} | study.design.get_concept_names() | study.features.get_concept_names()
        )
        with session.on_clean_tables(name).connect() as con:
            find_concepts(con, study, names)
            for concept, n_patients, advice in count_patients(con, study, names).iter_rows():
                click.echo(
                    f"  {advice}"
                    if advice
                    else f"  {concept}: {Disclosure(session.settings.exact_counts).count(n_patients)} patients"
                )


@click.command("demo-data")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), metavar="DIR")
@click.option("--patients", type=click.IntRange(1, 100_000_000), help="[default: as many as the demo has]")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@home_option
def demo_data(folder: Path, patients: int | None, seed: int, home: Path | None) -> None:
    """Write a synthetic extract."""
    from ehr_assets.demo.hospital import DEMO_PATIENTS, write_extract

    write_extract(folder, patients or DEMO_PATIENTS, seed)
    click.echo(f"Wrote {patients or DEMO_PATIENTS:,} synthetic patients to {folder}.")
