"""The OMOP Common Data Model, 5.3 and 5.4, with or without its vocabulary tables."""

from dataclasses import replace

from ehr_assets.ingest.files import Table, named
from ehr_assets.ingest.plan import Layout, Output, Reading

PERSON = Layout(
    "person_id gender_concept_id year_of_birth",
    "month_of_birth day_of_birth birth_datetime gender_source_value race_concept_id race_source_value "
    "ethnicity_concept_id care_site_id",
)
DEATH = Layout("person_id death_date")
VISIT = Layout(
    "visit_occurrence_id person_id visit_concept_id visit_start_date",
    "visit_start_datetime visit_end_date visit_end_datetime",
)
PERIOD = Layout("patient_id=person_id start_date=observation_period_start_date end_date=observation_period_end_date")
CONCEPT = Layout("concept_id concept_name vocabulary_id concept_code", "concept_class_id")
ANCESTOR = Layout("ancestor_concept_id descendant_concept_id")

HELPERS = ("omop/concepts", "omop/coded")
CLINICAL = {
    # table: our domain, and what its columns' names and its dates' names start with
    "condition_occurrence": ("diagnosis", "condition", "condition_start"),
    "procedure_occurrence": ("procedure", "procedure", "procedure"),
    "drug_exposure": ("medication", "drug", "drug_exposure_start"),
    "measurement": ("measurement", "measurement", "measurement"),
    "observation": ("social", "observation", "observation"),
}


def _clinical(stem: str, when: str) -> Layout:
    """The clinical tables share one shape, under different names."""
    return Layout(
        f"person_id concept_id={stem}_concept_id day={when}_date",
        f"moment={when}_datetime source_value={stem}_source_value source_concept_id={stem}_source_concept_id "
        f"type_concept_id={stem}_type_concept_id condition_status_concept_id visit_occurrence_id "
        "value_as_number value_as_string value_as_concept_id value_source_value operator_concept_id "
        "unit_concept_id unit_source_value",
    )


def read(tables: list[Table]) -> list[Reading]:
    def find(name: str) -> list[Table]:
        return named(tables, rf"((cdm|omop|\d\w*)_)?{name}")

    people = find("person")
    if not (people and PERSON.fits(people[0])):
        return []
    visits = find("visit_occurrence")
    concepts = (CONCEPT, find("concept"))
    readings = [
        *(
            Reading.of(t, PERSON, {"patients": "omop/patients"}).looking_up(deaths=(DEATH, find("death")))
            for t in people
        ),
        *(Reading.of(table, PERIOD, {"periods": "own/periods"}) for table in find("observation_period")),
        *(Reading.of(t, VISIT, {"events": "omop/visits"}).looking_up(vocabulary=concepts) for t in visits),
    ]
    queries: dict[Output, str] = {"events": "omop/events", "code_links": "omop/code_links"}
    for name, (domain, stem, when) in CLINICAL.items():
        has_hierarchy = domain in ("diagnosis", "procedure", "medication")
        lookups = {
            "vocabulary": concepts,
            "ancestors": (ANCESTOR, find("concept_ancestor") if has_hierarchy else []),
            "visits": (VISIT, visits if domain == "diagnosis" else []),
        }
        readings += [
            replace(
                Reading.of(table, _clinical(stem, when), queries, domain=domain),
                lookups=lookups,
                helpers=HELPERS,
            )
            for table in find(name)
        ]
    return readings
