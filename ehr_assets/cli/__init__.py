"""The `ehr-assets` command. Each command imports what it needs when it runs, so `--help` is quick."""

from typing import Any

import click

from ehr_assets.base.errors import UserError
from ehr_assets.cli import looking, running, scoring, starting


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            if isinstance(error, BrokenPipeError) or not error.strerror:
                raise
            raise click.ClickException(f"{error.strerror}: {error.filename or 'the home'}") from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ehr-assets")
@click.option("--home", envvar="EHR_ASSETS_HOME", hidden=True)
def main(home: str | None) -> None:
    """From an EHR extract and a one-page study file to a validated risk model and a report."""


for command in (
    *(starting.init, starting.check, running.run, running.ui),
    *(looking.sql, looking.explain, scoring.score, scoring.models, scoring.validate, looking.export),
    *(running.clean, starting.demo_data),
):
    main.add_command(command)
