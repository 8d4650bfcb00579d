"""Commands that use a stored model: `score`, `validate` and `models`."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ehr_assets.cli.looking import show, write_csv
from ehr_assets.cli.options import EXTRACT, home_option, open_home, version_option

if TYPE_CHECKING:
    from ehr_assets.pipeline.versions import Versions


@click.command()
@click.argument("study")
@click.option(
    "--as-of",
    type=click.DateTime(["%Y-%m-%d"]),
    metavar="DATE",
    help="As YYYY-MM-DD.  [default: the extract's end]",
)
@version_option
@home_option
def score(study: str, as_of: datetime | None, version: int | None, home: Path | None) -> None:
    """Write every patient's risk on a date as CSV, or the reason for none."""
    from ehr_assets.api import Results

    risks = Results(open_home(home).path).score(study, as_of and as_of.date(), version)
    write_csv(risks.columns, risks.iter_rows())


@click.command()
@click.argument("study")
@click.option("--extract", type=EXTRACT, required=True, help="The other extract. The home keeps its own.")
@version_option
@home_option
def validate(study: str, extract: Path, version: int | None, home: Path | None) -> None:
    """Evaluate a stored model, unchanged, on another extract."""
    from ehr_assets.pipeline.releasing import StoredModel
    from ehr_assets.pipeline.reporting import report_external
    from ehr_assets.pipeline.session import Session

    opened = open_home(home)
    model = StoredModel.load(opened, study, version)
    metrics, report = report_external(Session(opened, is_trial=True, extract=str(extract)), model, extract.stem)
    show(f"{model.name} on {extract.name}", metrics.drop("model"))
    click.echo(f"Report: {report}")


@click.group()
def models() -> None:
    """List, compare, pin and roll back a study's stored models."""


def _versions(home: Path | None, study: str) -> Versions:
    from ehr_assets.pipeline.versions import Versions

    versions = Versions(open_home(home), study)
    versions.card()
    return versions


def _say_in_use(versions: Versions) -> None:
    from ehr_assets.pipeline.publishing import publish
    from ehr_assets.pipeline.session import Session

    publish(Session(versions.home))  # Withdraws any scores by a model that is no longer in use.
    how = "pinned" if versions.read()["is_pinned"] else "not pinned"
    click.echo(f"{versions.study} uses version {versions.card()['version']}, {how}.")


@models.command("list")
@click.argument("study")
@home_option
def list_models(study: str, home: Path | None) -> None:
    """Show each version, and which is in use."""
    import polars as pl

    from ehr_assets.base.disclosure import Disclosure

    versions = _versions(home, study)
    count = Disclosure(versions.home.settings().exact_counts).count
    shown = ("version", "model", "window_key", "profile", "validation_auroc", "end_date", "is_synthetic")
    rows = [
        {key: card[key] for key in shown} | {"rows": count(card["n_rows"]), "cases": count(card["n_cases"])}
        for card in versions.read()["versions"]
    ]
    show(study, pl.DataFrame(rows))
    _say_in_use(versions)


@models.command()
@click.argument("study")
@click.argument("first", type=int)
@click.argument("second", type=int)
@home_option
def compare(study: str, first: int, second: int, home: Path | None) -> None:
    """Set two versions side by side, on today's eligible patients."""
    from ehr_assets.pipeline.scoring import compare_versions
    from ehr_assets.pipeline.session import Session

    table = compare_versions(Session(open_home(home), is_trial=True).on_clean_tables(study), first, second)
    show(study, table)


@models.command()
@click.argument("study")
@click.argument("version", type=int)
@home_option
def pin(study: str, version: int, home: Path | None) -> None:
    """Put a version in use, and keep it there."""
    versions = _versions(home, study)
    versions.pin(version)
    _say_in_use(versions)


@models.command()
@click.argument("study")
@home_option
def unpin(study: str, home: Path | None) -> None:
    """Let the next change of study or extract replace the model in use."""
    versions = _versions(home, study)
    versions.unpin()
    _say_in_use(versions)


@models.command()
@click.argument("study")
@home_option
def rollback(study: str, home: Path | None) -> None:
    """Pin the version that was in use before."""
    versions = _versions(home, study)
    versions.roll_back()
    _say_in_use(versions)
