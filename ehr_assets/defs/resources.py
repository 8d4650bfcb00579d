"""The one resource, which gives each run its session."""

import dagster as dg
from pydantic import Field, PrivateAttr

from ehr_assets.base.errors import UserError
from ehr_assets.defs.runs import claim
from ehr_assets.pipeline.session import Session
from ehr_assets.store.home import Home


class Pipeline(dg.ConfigurableResource):
    home: str = Field(description="The folder of settings, studies and results.")
    profile: str | None = Field(default=None, description="`quick` or `paper`, for this run. By default, the home's.")
    scheduler: str | None = Field(
        default=None, description="The address of a Dask scheduler that takes this run's fits."
    )
    _session: Session = PrivateAttr()

    def setup_for_execution(self, context: dg.InitResourceContext) -> None:
        if self.profile not in (None, "quick", "paper"):
            raise UserError(f"The profile is `quick` or `paper`, not '{self.profile}'.")
        self._session = Session(Home.open(self.home), self.profile, scheduler=self.scheduler)  # type: ignore[arg-type]
        if context.run:
            claim(self._session.home, context.run.run_id)

    @property
    def session(self) -> Session:
        return self._session
