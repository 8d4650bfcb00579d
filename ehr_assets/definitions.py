"""What Dagster loads: the definitions of the home that `EHR_ASSETS_HOME` names, or of `data`."""

import dagster as dg

from ehr_assets.defs.factory import build_definitions
from ehr_assets.store.home import Home


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions(Home.open())
