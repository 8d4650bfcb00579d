"""MIMIC-IV's hosp module, and the ICU's chart."""

from dataclasses import replace

from ehr_assets.ingest.files import Table, named
from ehr_assets.ingest.plan import Layout, Reading
from ehr_assets.ingest.settings import Code

_ITEMS_BY_LOINC = {
    "4548-4": "50852",
    "2339-0": "50809",
    "2345-7": "50931",
    "2085-9": "50904",
    "13457-7": "50905",
    "18262-6": "50906",
    "2093-3": "50907",
    "2571-8": "51000",
    "2160-0": "50912",
    "8867-4": "220045",
    "8480-6": "220050 220179",
    "8462-4": "220051 220180",
    "9279-1": "220210",
    "8310-5": "223761 223762",
    "29463-7": "224639 226512",
    "8302-2": "226730",
}
ITEMS = {item: Code(system="LOINC", code=loinc) for loinc, items in _ITEMS_BY_LOINC.items() for item in items.split()}

PATIENTS = Layout("subject_id anchor_age anchor_year gender", "dod")
ADMISSIONS = Layout("subject_id hadm_id admittime dischtime", "edregtime")
RESULTS = Layout("subject_id itemid charttime", "value valuenum valueuom")
ITEM_LABELS = Layout("itemid label")
ICD_TITLES = Layout("icd_code icd_version long_title")


def read(tables: list[Table]) -> list[Reading]:
    patients = named(tables, "patients")
    if not (patients and PATIENTS.fits(patients[0])):
        return []

    def events(name: str, layout: Layout, query: str, **lookups: tuple[Layout, str]) -> list[Reading]:
        found = {view: (columns, named(tables, table)) for view, (columns, table) in lookups.items()}
        return [
            Reading.of(table, layout, {"events": f"mimic/{query}"}).looking_up(**found) for table in named(tables, name)
        ]

    results = [
        *events("labevents", RESULTS, "results", items=(ITEM_LABELS, "d_labitems")),
        *events("chartevents", RESULTS, "results", items=(ITEM_LABELS, "d_items")),
    ]
    return [
        *(Reading.of(table, PATIENTS, {"patients": "mimic/patients"}) for table in patients),
        *(replace(reading, codes=ITEMS) for reading in results),
        *events("admissions", ADMISSIONS, "admissions"),
        *events("omr", Layout("subject_id chartdate result_name result_value"), "omr"),
        *events("prescriptions", Layout("subject_id starttime drug"), "prescriptions"),
        *events(
            "diagnoses_icd",
            Layout("subject_id hadm_id icd_code icd_version"),
            "diagnoses",
            admissions=(ADMISSIONS, "admissions"),
            titles=(ICD_TITLES, "d_icd_diagnoses"),
        ),
        *events(
            "procedures_icd",
            Layout("subject_id chartdate icd_code icd_version"),
            "procedures",
            titles=(ICD_TITLES, "d_icd_procedures"),
        ),
    ]
