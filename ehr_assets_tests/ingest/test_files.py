"""Files as people, Windows and databases write them, and files that cannot be read."""

import gzip
import io
import json
from datetime import datetime

import duckdb
import polars as pl
import pytest
import xlsxwriter

from ehr_assets.base.errors import UserError
from ehr_assets.ingest.discover import discover
from ehr_assets.ingest.parse import parse

CLEAN = "patient_id,time,code,value,unit\n01,2020-05-01,crea,88.5,µmol/L\n02,2020-05-02 08:00:00,k,4,\n"
ROWS = ["01 | 2020-05-01 00:00:00 | crea | 88.5 | µmol/L | ", "02 | 2020-05-02 08:00:00 | k | 4.0 |  | "]
SHOWN = "patient_id, time, code, value, unit, fault"
PATIENTS = "patient_id,birth_date,sex\n1,1950-01-01,F\n"
TYPED = pl.DataFrame(
    {
        "patient_id": ["01", "02"],
        "time": [datetime(2020, 5, 1), datetime(2020, 5, 2, 8)],
        "code": ["crea", "k"],
        "value": [88.5, 4],
        "unit": ["µmol/L", None],
    }
)


def parquet(frame):
    frame.write_parquet(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(buffer := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, lines in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(lines):
                sheet.write_row(number, 0, cells)
    return buffer.getvalue()


SHEET = [[], ["Laboratory results"], TYPED.columns, *TYPED.rows()]
SPELLINGS = {
    "clean": (".csv", CLEAN, [2, 3]),
    "gzip": ("_2024-02.csv.gz", gzip.compress(CLEAN.encode()), [2, 3]),
    "tabs": (".tsv", CLEAN.replace(",", "\t"), [2, 3]),
    "decimal commas": (".CSV", CLEAN.replace(",", ";").replace(".", ","), [2, 3]),
    "BOM": (".csv", CLEAN.encode("utf-8-sig"), [2, 3]),
    "Windows": (".csv", CLEAN.replace("\n", "\r\n").encode("cp1252"), [2, 3]),
    "UTF-16": (".txt", CLEAN.replace(",", "\t").encode("utf-16"), [2, 3]),
    "title": (".csv", 'Lab export, "May\n\n' + CLEAN, [4, 5]),
    "footer": (".csv", CLEAN + "\n(2 rows affected)\n", [2, 3]),
    "padded footer": (".csv", CLEAN + "(2 rows affected),,,,\n", [2, 3]),
    "dashes": (".csv", CLEAN.replace("unit\n", "unit\n---,--,--,--,--\n"), [3, 4]),
    "blank rows": (".csv", CLEAN.replace("\n02", "\n\n,,,,\n02"), [2, 5]),
    "NULL": (".csv", CLEAN.replace("4,\n", "4,NULL\n"), [2, 3]),
    "header case": (".csv", CLEAN.replace("patient_id,time", "Patient ID, TIME"), [2, 3]),
    "Parquet": ("/part-0.parquet", parquet(TYPED), [1, 2]),
    "xlsx": (".xlsx", workbook(Notes=[["Read me"]], May=SHEET, Spare=[]), [4, 5]),
}


@pytest.mark.parametrize(("ending", "content", "lines"), SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_reads_as_the_clean_file(load, rows, ending, content, lines):
    load({f"measurements{ending}": content})

    assert rows(f"line, {SHOWN}") == [f"{line} | {row}" for line, row in zip(lines, ROWS, strict=True)]


def test_a_duckdb_file_is_an_extract(tmp_path, ingest, rows):
    with duckdb.connect(tmp_path / "site.duckdb") as site:
        site.register("typed", TYPED)
        site.execute("CREATE TABLE measurements AS FROM typed; CREATE TABLE notes (note VARCHAR)")
        site.execute("CREATE TABLE Patients AS SELECT 7.0::DOUBLE patient_id, DATE '1950-01-01' birth_date, 'F' sex")

    extract = ingest(tmp_path / "site.duckdb")

    assert rows(SHOWN) == ROWS
    assert rows("source, patient_id", "raw_patients") == ["site.duckdb/Patients | 7"]
    assert extract.ignored == ("site.duckdb/notes",)


def test_stray_quotes_and_ragged_rows_spoil_only_their_own_line(load, rows):
    load(
        {
            "medications.csv": """
            patient_id,time,name
            1,2020-01-01,"two
            lines, quoted"
            1,2020-01-01,"mini" cuff
            1,2020-01-01,"never closed
            1,2020-01-01,NA
            1,2020-01-01,one,too many
            1,2020-01
        """
        }
    )

    assert rows("line, name, fault") == [
        "2 | two\nlines, quoted | ",
        '4 | "mini" cuff | ',
        '5 | "never closed | ',
        "6 | NA | ",
        "7 | one | more cells than the header",
        "8 |  | fewer cells than the header",
    ]


def test_lines_are_true_in_a_file_that_is_read_in_parallel(load, con):
    padding = "x" * 40
    body = "".join(f"{line},2020-01-01,LOINC,c,{line},{padding}\n" for line in range(2, 260_002))

    load({"measurements.csv": "patient_id,time,system,code,value,note\n" + body})

    assert con.sql("SELECT count(*), count(*) FILTER (line = value) FROM raw_events").fetchall() == [(260_000, 260_000)]


def test_windows_text_may_show_itself_late(load, con):
    body = "1,2020-01-01,k,4,mmol/L\n" * 12_000 + "1,2020-01-01,crea,88,µmol/L\n"

    load({"measurements.csv": ("patient_id,time,code,value,unit\n" + body).encode("cp1252")})

    assert con.sql("SELECT line, unit FROM raw_events WHERE code = 'crea'").fetchall() == [(12_002, "µmol/L")]


SECRET = "patient_id,time,code,value\n" + "".join(f"SECRET{i},2020-01-01,x,{i}\n" for i in range(20_000))
BAD_FILES = {
    "cut-off gzip": (".csv.gz", gzip.compress(SECRET.encode())[:-2000], "cut off.*again"),
    "empty": (".csv", b"", "is empty.*remove it"),
    "empty Parquet": (".parquet", b"", "is empty"),
    "missing column": (".csv", SECRET.replace("code", "test"), "no column code.*extract.yaml"),
    "no header": (".csv", SECRET.partition("\n")[2], "no column patient_id"),
    "twin columns": (".csv", "patient_id,time,code,value,Value\n", "two columns named value"),
    "workbook as CSV": (".csv", workbook(May=SHEET), "another kind.*extension"),
    "CSV as gzip": (".csv.gz", SECRET, "another kind"),
    "CSV as Parquet": (".parquet", SECRET, "another kind"),
    "CSV as workbook": (".xlsx", SECRET, "another kind"),
    "old Excel": (".xls", SECRET, "not a kind of file.*CSV"),
    "long line": (".csv", SECRET + "SECRET" * 400_000 + "\n", "line 20002 is longer than 100,000"),
    "many columns": (".csv", "patient_id" + ",c" * 2000 + "\n", "more than 2,000 columns"),
}


@pytest.mark.parametrize(("ending", "content", "message"), BAD_FILES.values(), ids=BAD_FILES)
def test_a_bad_file_gets_one_message_with_no_data_in_it(load, tmp_path, con, ending, content, message):
    with pytest.raises(UserError, match=f"measurements{ending}.*{message}") as refusal:
        load({f"measurements{ending}": content})

    assert "SECRET" not in str(refusal.value)
    assert refusal.value.__context__ is None or refusal.value.__suppress_context__
    assert not list(tmp_path.glob("parse*"))


def test_parsing_leaves_the_connection_as_it_was(write, con, tmp_path):
    state = """
        SELECT current_setting('preserve_insertion_order'), current_setting('disabled_optimizers'), count(*)
        FROM duckdb_databases()
    """
    before = con.sql(state).fetchall()
    source = discover(write({"patients.csv": PATIENTS, "measurements.csv": CLEAN})).sources[0]

    parse(con, source, tmp_path / "out.duckdb")

    assert con.sql(state).fetchall() == before
    assert [path.name for path in tmp_path.iterdir() if not path.name.startswith("extract")] == ["out.duckdb"]


def test_a_linked_folder_is_read_once(write):
    folder = write({"patients.csv": PATIENTS})
    (folder / "measurements").symlink_to(write({"may.csv": CLEAN}))
    (folder / "loop").symlink_to(folder)

    assert [source.name for source in discover(folder).sources] == ["measurements/may.csv", "patients.csv"]


def test_a_new_delivery_is_one_more_source_and_changes_no_other(write):
    files = {"patients.csv": PATIENTS, "measurements.csv": CLEAN, "notes.docx": "x", ".DS_Store": "x"}
    first, second = discover(write(files)), discover(write(files | {"measurements_2024-02.csv": CLEAN}))

    def described(extract):
        return {(source.name, len(source.files), json.dumps(source.settings)) for source in extract.sources}

    assert described(first) < described(second)
    assert len(second.sources) == 3
    assert first.ignored == ("notes.docx",)


@pytest.mark.parametrize(
    ("files", "message"),
    [({"measurements.csv": CLEAN}, "no patients table"), ({"patients.csv": PATIENTS}, "no table of events")],
)
def test_patients_and_one_other_table_are_required(write, files, message):
    with pytest.raises(UserError, match=message):
        discover(write(files))
