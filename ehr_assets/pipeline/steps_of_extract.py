"""The steps from an extract to clean tables, which all studies share."""

from ehr_assets.pipeline.step import Step

EXTRACT_STEPS = (
    Step(
        "extract",
        "loading:list_sources",
        {"extract": "The extract's files, each with a digest of its bytes."},
        "events",
        ("ingest",),
        settings=lambda task: task.session.delivery.identity,
    ),
    Step(
        "raw",
        "loading:parse_sources",
        {
            "raw_patients": "The patient table as it was delivered, typed, in DuckDB.",
            "raw_events": "Every event as it was delivered, typed, in DuckDB. Only new files are parsed.",
        },
        "events",
        ("ingest",),
        needs={"extract": None},
        n_feeding=2,
    ),
    Step(
        "events",
        "loading:clean_sources",
        {
            "events": "Events that passed QC, with known measures in their standard units.",
            "patients": "Patients who passed QC, one row each.",
            "rejected_rows": "The file, line and reason of each row that QC rejected.",
            "quality": "For each file, the rows kept, repeated and rejected.",
        },
        "events",
        ("qc",),
        needs={"raw": None},
        views={
            "patients": "SELECT *, attributes['clinic'] AS clinic, attributes['race'] AS race FROM {patients}",
            "events": "FROM {events}",
            "rejected_rows": "FROM {rejected_rows}",
            "quality": "FROM {quality}",
            "codes": "FROM {codes}",
            "growth": "FROM {growth}",
            "coverage": "FROM {coverage}",
        },
        checks={
            "rows_add_up": "Every source row is kept, rejected with a reason, or counted as a duplicate.",
            "few_rejected": "No file has more than 5% of its rows rejected.",
        },
        blocking_checks=("rows_add_up",),
        n_feeding=2,
    ),
)
