"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ehr_assets.store.home import Home


def open_home(path: Path | None) -> Home:
    from ehr_assets.store.home import Home

    return Home.open(path or click.get_current_context().find_root().params["home"])


home_option = click.option(
    "--home",
    type=click.Path(path_type=Path),
    help="The folder of settings, studies and results.  [default: $EHR_ASSETS_HOME, or data]",
)
EXTRACT = click.Path(exists=True, resolve_path=True, path_type=Path)
version_option = click.option("--version", type=int, help="A stored model's number.  [default: the one in use]")
