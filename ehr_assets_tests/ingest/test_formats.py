"""What each standard format means, on small extracts written to its specification."""

import io
from datetime import datetime

import polars as pl

OMOP = {
    "person.csv": """
        person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth,care_site_id,person_source_value
        -9007199254740993,8532,1950,,,3,SECRET
        2,8507,1960,4,9,,SECRET
    """,
    "death.csv": "person_id,death_date\n2,2021-02-03\n",
    "visit_occurrence.csv": """
        visit_occurrence_id,person_id,visit_concept_id,visit_start_date,visit_end_date
        1,2,9201,2020-01-01,2020-01-09
        2,2,9202,2020-02-01,2020-02-02
    """,
    "condition_occurrence.csv": """
        person_id,condition_concept_id,condition_start_date,visit_occurrence_id,condition_source_value,condition_source_concept_id,condition_status_concept_id
        2,10,2020-01-01,1,I50.9,11,
        2,10,2020-01-01,1,I50.9,11,32890
        2,10,2020-02-01,2,I50.9,11,
        2,0,2010-02-01,,V58.67,0,
        2,0,2020-02-01,,V43.52XA,0,
    """,
    "drug_exposure.csv": """
        person_id,drug_concept_id,drug_exposure_start_date,drug_source_value
        2,20,2020-03-01,LASIX
    """,
    "measurement.csv": """
        person_id,measurement_concept_id,measurement_date,measurement_datetime,operator_concept_id,value_as_number,unit_concept_id
        2,3004410,2020-04-01,2020-04-01 09:00:00,4172704,14,8554
        2,3025315,2020-04-02,1900-01-01 00:00:00,0,11,99
    """,
}
VOCABULARY = {
    "CONCEPT.csv": """
        concept_id|concept_name|vocabulary_id|concept_class_id|concept_code
        0|No matching concept|None|Undefined|No matching concept
        10|Heart failure|SNOMED|Clinical Finding|84114007
        11|"mini" cuff|ICD10CM|4-char billing code|I50.9
        12|NA|SNOMED|Clinical Finding|56265001
        20|furosemide 40 MG Oral Tablet|RxNorm|Clinical Drug|313988
        21|furosemide|RxNorm|Ingredient|4603
        22|HIGH-CEILING DIURETICS|ATC|ATC 3rd|C03C
    """.replace("|", "\t"),
    "CONCEPT_ANCESTOR.csv": "ancestor_concept_id\tdescendant_concept_id\n12\t10\n21\t20\n22\t20\n",
}


def test_omop_without_a_vocabulary(write, ingest, rows):
    assert ingest(write(OMOP)).format == "OMOP"

    assert rows("patient_id, birth_date, sex, death_date, attributes", "raw_patients") == [
        "-9007199254740993 | 1950-01-01 | female |  | {clinic=3}",
        "2 | 1960-04-09 | male | 2021-02-03 | {}",
    ]
    assert rows("time, system, code, comparator, value, unit") == [
        "2020-01-09 00:00:00 | ICD10CM | I50.9 |  |  | ",  # known at discharge
        "2020-01-01 00:00:00 | ICD10CM | I50.9 |  |  | ",  # made on admission
        "2020-02-01 00:00:00 | ICD10CM | I50.9 |  |  | ",
        "2010-02-01 00:00:00 | ICD9CM | V58.67 |  |  | ",
        "2020-02-01 00:00:00 | ICD10CM | V43.52XA |  |  | ",
        "2020-03-01 00:00:00 | local | LASIX |  |  | ",
        "2020-04-01 09:00:00 | LOINC | 4548-4 | > | 14.0 | %",
        "2020-04-02 00:00:00 | LOINC | 29463-7 |  | 11.0 | concept 99",
        "2020-01-01 00:00:00 | local | inpatient |  |  | ",
        "2020-02-01 00:00:00 | local | office |  |  | ",
    ]


def test_omop_with_a_vocabulary(write, ingest, rows):
    ingest(write(OMOP | VOCABULARY), only=["condition", "drug"])

    assert set(rows("code, name")) == {
        'I50.9 | "mini" cuff',
        "V58.67 | ",
        "V43.52XA | ",
        "313988 | furosemide 40 MG Oral Tablet",
    }
    assert rows("code, relation, parent_system, parent_code, parent_name", "raw_code_links") == [
        "313988 | class | ATC | C03C | HIGH-CEILING DIURETICS",
        "313988 | ingredient | RxNorm | 4603 | furosemide",
        "313988 | is_a | omop | 20 | furosemide 40 MG Oral Tablet",
        "I50.9 | is_a | SNOMED | 56265001 | NA",
        "I50.9 | is_a | SNOMED | 84114007 | Heart failure",
        "I50.9 | is_a | omop | 10 | Heart failure",
    ]


def test_meds_with_no_metadata(write, ingest, rows):
    day = datetime(2020, 1, 1)
    shard = [
        (1, None, "GENDER//F", None),
        (1, None, "CLINIC//north", None),
        (1, datetime(1950, 2, 3), "MEDS_BIRTH", None),
        (1, day, "LOINC/4548-4", 7.1),
        (1, day, "ICD10CM//E11.9", None),
        (1, day, "DIAGNOSIS//ICD//9//4280", None),
        (1, day, "PROCEDURE//ICD//9//4280", None),
        (1, day, "MEDICATION//Metformin//Not Given", None),
        (1, day, "HOSPITAL_ADMISSION//URGENT", None),
        (1, day, "HR", 60),
        (1, datetime(2021, 1, 1), "MEDS_DEATH", None),
    ]
    schema = {
        "subject_id": pl.Int64,
        "time": pl.Datetime("us"),
        "code": pl.String,
        "numeric_value": pl.Float32,
    }
    pl.DataFrame(shard, schema, orient="row").write_parquet(buffer := io.BytesIO())

    assert ingest(write({"data/train/0.parquet": buffer.getvalue()})).format == "MEDS"

    assert rows("birth_date, sex, death_date, attributes", "raw_patients") == [
        "1950-02-03 | female | 2021-01-01 | {clinic=north}"
    ]
    assert rows("line, domain, system, code, value, fault") == [
        "4 | measurement | LOINC | 4548-4 | 7.1 | ",
        "5 | diagnosis | ICD10CM | E11.9 |  | ",
        "6 | diagnosis | ICD9CM | 4280 |  | ",
        "7 | procedure | ICD9Proc | 4280 |  | ",
        "8 | medication | local | metformin |  | drug was not given",
        "9 | encounter | local | inpatient |  | ",
        "10 | measurement | local | HR | 60.0 | ",
    ]


def concept(*codings):
    return {"coding": [{"system": system, "code": code} for system, code in codings]}


def resource(kind, **fields):
    return {
        "resourceType": kind,
        "subject": {"reference": "https://example.org/Patient/a/_history/2"},
        **fields,
    }


def test_fhir(write, ingest, rows):
    def result(code, **quantity):
        return {"code": concept(("urn:site", "7"), ("http://loinc.org", code)), "valueQuantity": quantity}

    failure = concept(("http://hl7.org/fhir/sid/icd-10-cm", "I50.9"))
    folder = write(
        {
            "1.ndjson": [
                resource("Condition", code=failure, onsetDateTime="2001-01-01", recordedDate="2020-01-02"),
                resource(
                    "Condition",
                    code=failure,
                    onsetDateTime="2001-01-01",
                    encounter={"reference": "Encounter/e"},
                ),
                resource(
                    "Condition",
                    code=failure,
                    recordedDate="2020-01-02",
                    verificationStatus=concept(("s", "refuted")),
                ),
            ],
            "2.ndjson": [
                resource(
                    "Encounter",
                    id="e",
                    period={"start": "2020-01-01", "end": "2020-01-09"},
                    **{"class": {"code": "IMP"}},
                )
            ],
            "3.ndjson": [
                resource(
                    "MedicationRequest",
                    authoredOn="2020-01-03",
                    medicationReference={"reference": "Medication/m"},
                )
            ],
            "4.ndjson": [{"resourceType": "Medication", "id": "m", "code": {"text": "Furosemide"}}],
            "5.ndjson": [
                resource(
                    "Procedure",
                    performedPeriod={"start": "2020-01-04"},
                    code=concept(("http://snomed.info/sct", "29303009")),
                )
            ],
            "6.ndjson": [
                resource(
                    "Observation",
                    effectiveDateTime="2020-01-05",
                    **result("4548-4", value=14, comparator=">", unit="%"),
                ),
                resource(
                    "Observation",
                    effectiveDateTime="2020-01-05",
                    status="entered-in-error",
                    **result("4548-4", value=7),
                ),
                resource(
                    "Observation",
                    effectiveDateTime="2020-01-06",
                    component=[result("8480-6", value=120), result("8462-4", value=80)],
                ),
            ],
            "Patient.ndjson": [
                {
                    "resourceType": "Patient",
                    "id": "a",
                    "birthDate": "1950",
                    "gender": "male",
                    "name": [{"family": "SECRET"}],
                }
            ],
        }
    )
    with (folder / "6.ndjson").open("a") as file:
        file.write('\n{"resourceType": "Observ\n')

    assert ingest(folder).format == "FHIR"

    assert rows("patient_id, birth_date, sex, attributes", "raw_patients") == ["a | 1950-01-01 | male | {}"]
    assert rows("line, patient_id, time::DATE, system, code, concat(comparator,value,unit), fault") == [
        "1 | a | 2020-01-02 | ICD10CM | I50.9 |  | ",
        "2 | a | 2020-01-09 | ICD10CM | I50.9 |  | ",
        "3 | a | 2020-01-02 | ICD10CM | I50.9 |  | refuted",
        "1 | a | 2020-01-01 | local | inpatient |  | ",
        "1 | a | 2020-01-03 | local | furosemide |  | ",
        "1 | a | 2020-01-04 | SNOMED | 29303009 |  | ",
        "1 | a | 2020-01-05 | LOINC | 4548-4 | >14.0% | ",
        "2 | a | 2020-01-05 | LOINC | 4548-4 | 7.0 | entered in error",
        "3 | a | 2020-01-06 | LOINC | 8462-4 | 80.0 | ",
        "3 | a | 2020-01-06 | LOINC | 8480-6 | 120.0 | ",
        "5 |  |  | local |  |  | line is not JSON",
    ]
