"""From the raw tables to the clean ones.

Nearly all events stream straight through. Only those that need a second look are held in a table.
"""

from datetime import date
from pathlib import Path

from ehr_assets.base import db
from ehr_assets.clinical.growth import CHARTED_DAYS
from ehr_assets.qc.duplicates import repeated_hashes
from ehr_assets.qc.end import infer_end
from ehr_assets.qc.growth import check_growth
from ehr_assets.qc.units import unit_rules


def clean(con: db.Connection, folder: Path, end_date: date | None) -> date:
    """Writes the clean tables into `folder`, and returns the extract's end, which is inferred if not given.

    Reads `raw_patients`, `raw_events`, `raw_periods` and `raw_code_links`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for table in ("judged_patients", "named_patients", "judged_periods", "source_sizes"):
        db.create(con, f"qc/{table}")
    db.keep(con, "unit_rules", unit_rules(con))
    con.execute("SET VARIABLE adult_days = ?", [CHARTED_DAYS.stop])
    con.execute("SET VARIABLE end_date = ?", [end_date or date.max])
    db.view(con, "qc/converted_events")
    db.view(con, "qc/checked_events")
    if end_date is None:
        end_date = infer_end(con)
        con.execute("SET VARIABLE end_date = ?", [end_date])

    db.keep(con, "repeated_hashes", repeated_hashes(con, int(con.table("source_sizes").pl()["n_rows"].sum())))
    db.create(con, "qc/held_events")
    implausible, bmis = check_growth(con)
    db.keep(con, "implausible_growth", implausible)
    db.create(con, "qc/judged_events")
    con.execute("DROP TABLE held_events")

    for table in ("patients", "events", "periods", "code_links", "rejected_rows", "quality"):
        db.write(con, f"qc/{table}", folder / f"{table}.parquet")
    con.execute("DROP TABLE judged_events")
    db.mount(con, "kept_events", folder / "events.parquet")
    db.write(con, "qc/codes", folder / "codes.parquet")
    bmis.write_parquet(folder / "growth.parquet")
    outliers = implausible.select("patient_id", "time").unique().sort("patient_id", "time")
    outliers.write_parquet(folder / "growth_outliers.parquet")
    return end_date
