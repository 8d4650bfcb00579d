import gzip
import re

import polars as pl

from ehr_assets.features.grouping import group_codes
from ehr_assets_tests.tables import shared, table

LINKS = table("""
    system | code      | relation   | parent_system | parent_code | parent_name
    ICD9CM | 401.9     | class      | ccs           | 7.1.1       | Essential hypertension
    SNOMED | 44054006  | class      | local         | diabetes    |
    SNOMED | 84114007  | is_a       | SNOMED        | 1           | Disorder
    RxNorm | 10        | class      | ATC           | C10         | Lipid agents
    RxNorm | 10        | class      | ATC           | C09         | ACE inhibitors
    RxNorm | 10        | ingredient | RxNorm        | 29046       | lisinopril
    RxNorm | 11        | ingredient | RxNorm        | 6809        | Metformin
    RxNorm | 12        | ingredient | RxNorm        | 6809        | Metformin
    RxNorm | 12        | ingredient | RxNorm        | 4821        | glipizide
    local  | warfarin  | class      | local         | thinners    | Anticoagulants
""")

CODES = table("""
    domain     | system  | code      | name                  | expected
    diagnosis  | ICD9CM  | 428.0     |                       | ccs:108
    diagnosis  | ICD9CM  | 4280      |                       | ccs:108
    diagnosis  | ICD9CM  | 428       |                       | ccs:108  # all under the heading agree
    diagnosis  | ICD9CM  | 250       |                       |          # these do not
    diagnosis  | ICD9CM  | 42.80     |                       |
    procedure  | ICD9CM  | 42.80     |                       |
    diagnosis  | ICD10CM | i50.9     |                       | ccs:108
    diagnosis  | ICD10CM | I50.810   |                       | ccs:108  # newer than the crosswalk
    diagnosis  | ICD10CM | E11.9     |                       | ccs:49
    diagnosis  | ICD10CM | U07.1     |                       |
    diagnosis  | ICD9CM  | 4019      |                       | class:ccs:7.1.1
    diagnosis  | ICD10CM | I10       |                       | class:ccs:7.1.1
    diagnosis  | SNOMED  | 44054006  |                       | class:local:diabetes
    diagnosis  | SNOMED  | 84114007  |                       |
    diagnosis  | local   | 4280      |                       |
    medication | RxNorm  | 10        | Lisinopril            | class:ATC:C09
    medication | RxNorm  | 11        | Glucophage            | ingredient:metformin
    medication | RxNorm  | 12        |                       | ingredient:glipizide / metformin
    medication | RxNorm  | 13        | Metformin HCl 500 MG  | ingredient:metformin
    medication | local   | metformin |                       | ingredient:metformin
    medication | RxNorm  | 14        | Warfarin Sodium 5 MG  | class:local:thinners
    medication | RxNorm  | 15        |                       |
""")


def test_each_code_finds_its_group():
    grouped = group_codes(CODES, LINKS)

    assert grouped["group"].to_list() == CODES["expected"].to_list()
    assert grouped["group_label"].is_null().to_list() == CODES["expected"].is_null().to_list()
    assert grouped["group_label"][0] == "Congestive heart failure; nonhypertensive"


def test_a_group_depends_on_no_other_row_and_on_no_order():
    assert group_codes(CODES[::-2], LINKS.reverse()).equals(group_codes(CODES, LINKS)[::-2])
    assert group_codes(CODES.clear(), LINKS.clear()).columns == [*CODES.columns, "group", "group_label"]


def test_categories_match_ahrqs_multi_level_file():
    listing = gzip.decompress(shared("reference/ccs_multi_dx_tool_2015.csv.gz").read_bytes()).decode()
    # A label that is exactly one single-level category ends with that category's number.
    expected = dict(re.findall(r"^'(\w+) *'.*\[(\d{1,3}|26\d\d)\.?\]", listing, re.MULTILINE))
    codes = pl.DataFrame({"domain": "diagnosis", "system": "ICD9CM", "code": list(expected), "name": None})

    groups = group_codes(codes, LINKS.clear())["group"]

    assert len(expected) == 13_483
    differing = {code for code, group in zip(expected, groups, strict=True) if group != f"ccs:{expected[code]}"}
    # AHRQ's own single-level file, revised in 2016, puts these three elsewhere.
    assert differing == {"5353", "V1204", "V1255"}
