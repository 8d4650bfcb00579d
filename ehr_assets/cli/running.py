"""Commands that do the work: `run`, `ui` and `clean`."""

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ehr_assets.base.errors import UserError
from ehr_assets.cli.options import EXTRACT, home_option, open_home

if TYPE_CHECKING:
    from ehr_assets.pipeline.graph import Graph
    from ehr_assets.store.home import Home


@click.command()
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@click.option("--extract", type=EXTRACT, help="A folder or DuckDB file. The home remembers it.")
@click.option(
    "--profile",
    type=click.Choice(["quick", "paper"]),
    help="The effort, for this run.  [default: the home's]",
)
@click.option(
    "--partitions",
    metavar="KEY,...",
    help="Windows or conditions: keys, FIRST..LAST, or `all`.  [default: the profile's]",
)
@click.option(
    "--until",
    type=click.Choice(["events", "cohort", "features", "metrics", "report"]),
    default="report",
    show_default=True,
)
@click.option("--scheduler", metavar="ADDRESS", help="Send the fits to this Dask scheduler.")
@home_option
def run(
    studies: tuple[str, ...],
    extract: Path | None,
    partitions: str | None,
    until: Any,
    home: Path | None,
    **config: Any,
) -> None:
    """Run studies, each given by name or by the path of its file.

    With none, it runs the home's own studies, or the bundled ones if there are none.
    """
    from ehr_assets.cli.watching import Watcher
    from ehr_assets.defs.launching import open_instance, run_study
    from ehr_assets.pipeline.graph import Graph

    opened = open_home(home)
    names = [_name_of(opened, study) for study in studies]
    graph = Graph.read(opened)
    config = {key: value for key, value in config.items() if value}
    profile = config.get("profile") or opened.settings().profile
    faults = [] if names else [graph.faults[name] for name in graph.active if name in graph.faults]
    names = list(dict.fromkeys(names)) or [
        name for name in graph.active if name not in graph.faults or name in graph.studies
    ]
    keys = _partitions(graph, names, partitions, profile)
    if extract and str(extract) != opened.settings().extract:
        _choose_extract(opened, extract)

    with Watcher(opened, faults) as watcher, open_instance(opened) as instance:
        for name in keys:
            watcher.begin(graph, name, keys[name], until, profile)
            watcher.errors += run_study(opened, instance, graph, name, keys[name], until, config)
            if watcher.has_bad_extract:
                break
    sys.exit(watcher.summarise())


def _name_of(home: Home, study: str) -> str:
    from ehr_assets.pipeline import studies

    path = Path(study)
    if path.suffix.lower() not in studies.SUFFIXES and not path.is_file():
        return study
    if not path.is_file():
        raise UserError(f"There is no study file at {study}.")
    name = studies.adopt(home, path)
    if path.resolve().parent != home.studies:
        click.echo(f"Copied {path.name} into {home.studies}, as the study {name}.", err=True)
    return name


def _choose_extract(home: Home, extract: Path) -> None:
    from ehr_assets.ingest.discover import discover

    discover(extract)  # A path that is no extract must not displace one that is.
    home.save(extract=str(extract))
    click.echo(f"This home's extract is now {extract}.", err=True)


def _partitions(graph: Graph, names: list[str], written: str | None, profile: Any) -> dict[str, list[str]]:
    """Each study's keys. A study that has none of those asked for is left out."""
    if not written:
        return {name: list(graph.usual_partitions(name, profile)) for name in names}
    chosen: dict[str, list[str]] = {}
    for part in filter(None, map(str.strip, written.split(","))):
        first, _, last = part.partition("..")
        owners = [name for name in names if part == "all" or {first, last or first} <= set(graph.partitions(name))]
        for name in owners:
            keys = graph.partitions(name)
            ends = (0, len(keys)) if part == "all" else sorted(keys.index(key) for key in (first, last or first))
            chosen.setdefault(name, []).extend(keys[ends[0] : ends[1] + 1])
        if not owners:
            known = [key for name in names for key in graph.partitions(name)]
            raise UserError(
                f"There is no partition '{part}'. Choose from {', '.join(known[:60])}{', ...' * (len(known) > 60)}"
            )
    return {name: list(dict.fromkeys(chosen[name])) for name in names if name in chosen}


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
@home_option
def ui(port: int, home: Path | None) -> None:
    """Start the Dagster UI and daemon, on this machine only."""
    from ehr_assets.defs.launching import open_instance
    from ehr_assets.store.home import HOME_VARIABLE

    opened = open_home(home)
    with open_instance(opened):
        click.echo(f"The UI will be at http://127.0.0.1:{port}. Ctrl-C stops it.", err=True)
    os.environ.update({HOME_VARIABLE: str(opened.path), "DAGSTER_HOME": str(opened.dagster)})
    os.chdir(opened.dagster)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Started in the background, it would ignore every stop.
    arguments = [
        "dev",
        "-m",
        "ehr_assets.definitions",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--log-level",
        "warning",
    ]
    os.execv(sys.executable, [sys.executable, "-W", "ignore:Function `dev_command`", "-m", "dagster", *arguments])


@click.command()
@home_option
def clean(home: Path | None) -> None:
    """Remove superseded outputs, and clear runs that crashed."""
    from ehr_assets.defs.launching import open_instance
    from ehr_assets.defs.runs import is_busy
    from ehr_assets.pipeline import cleaning
    from ehr_assets.pipeline.session import Session

    opened = open_home(home)
    with open_instance(opened) as instance:
        if is_busy(instance, or_queued=False):
            raise UserError(cleaning.BUSY)
    n_outputs, n_bytes = cleaning.clean(Session(opened))
    click.echo(f"Removed {n_outputs:,} superseded outputs, and freed {n_bytes / 1e6:,.1f} MB.")
