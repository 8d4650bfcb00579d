"""Synthea's own CSV export."""

from ehr_assets.ingest.files import Table, named
from ehr_assets.ingest.plan import Layout, Reading

PATIENTS = Layout("id birthdate gender", "deathdate race ethnicity marital")
CODED = Layout("patient time=start|date code", "system description")
CODED_TABLES = {
    "conditions": ("diagnosis", "SNOMED"),
    "procedures": ("procedure", "SNOMED"),
    "medications": ("medication", "RxNorm"),
    "immunizations": ("procedure", "CVX"),
}
OTHER_TABLES = {
    "encounters": Layout("patient time=start|date", "encounterclass description"),
    "observations": Layout("patient date code value", "category description units"),
}


def read(tables: list[Table]) -> list[Reading]:
    patients = named(tables, "patients")
    if not (patients and PATIENTS.fits(patients[0])):
        return []
    readings = [Reading.of(table, PATIENTS, {"patients": "synthea/patients"}) for table in patients]
    for name, (domain, system) in CODED_TABLES.items():
        for table in named(tables, name):
            readings.append(Reading.of(table, CODED, {"events": "synthea/coded"}, domain=domain, usual_system=system))
    for name, layout in OTHER_TABLES.items():
        readings += [Reading.of(table, layout, {"events": f"synthea/{name}"}) for table in named(tables, name)]
    return readings
