"""Decides once, for each spelling of a unit in the extract, how its values are converted and bounded."""

from typing import Any

import polars as pl

from ehr_assets.base import db
from ehr_assets.clinical.measures import MEASURES, Conversion, unit_key

MEASURE_OF_CODE = {code: name for name, measure in MEASURES.items() for code in measure.loinc}

SCHEMA = {
    **dict.fromkeys(["system", "code", "written_unit", "measure", "standard_unit", "refusal"], pl.String),
    **dict.fromkeys(["factor", "shift", "scale", "lowest", "highest"], pl.Float64),
}


def unit_rules(con: db.Connection) -> pl.DataFrame:
    """One row per code and written unit. `refusal` is the reason for any value that the rule turns away."""
    written = db.frame(con, "qc/written_units", codes=list(MEASURE_OF_CODE))
    return pl.DataFrame([_rule(code, unit) for code, unit in written.iter_rows()], pl.Schema(SCHEMA))


def _rule(code: str, written_unit: str) -> dict[str, Any]:
    name = MEASURE_OF_CODE[code]
    measure = MEASURES[name]
    bounds: tuple[float, float] | None
    if key := unit_key(written_unit):
        conversion, bounds = measure.conversions.get(key), measure.plausible
        problem = "outside the plausible range" if conversion else "in an unknown unit"
    else:
        conversion, bounds, problem = Conversion(), measure.unmistakable, "with no unit"

    rule: dict[str, Any] = {
        "system": "LOINC",
        "code": code,
        "written_unit": written_unit,
        "measure": name,
        "standard_unit": measure.unit,
        "refusal": f"{name} {problem}",
    }
    if conversion and bounds:
        rule |= {"factor": conversion.factor, "shift": conversion.offset, "scale": 10.0**conversion.decimals}
        rule |= {"lowest": bounds[0], "highest": bounds[1]}
    return rule
