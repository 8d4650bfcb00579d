"""Stops a run whose extract was misread, before a model is fitted to the remains."""

import polars as pl

from ehr_assets.base.errors import UserError

FIXES = {
    "unit": "Give the unit in the file, or map it in extract.yaml.",
    "plausible": "Check that the file's units and dates are the right ones.",
    "unknown patient": "Check that it writes patient ids exactly as the patient table does.",
    "extract's end": "Set end_date in extract.yaml to the last day that the extract covers.",
}
"""Keyed by a phrase in the reason."""


def require_mostly_sound(quality: pl.DataFrame) -> None:
    """Raises `UserError` if over half of a file's rows were rejected, or if no patient or event is left."""
    n_rows, is_rejected = pl.col("n_rows"), pl.col("outcome") == "rejected"
    is_unsound = (2 * (n_rows * is_rejected).sum() > n_rows.sum()).over("source")
    # A misread patient table takes every other file with it, so it is named first.
    holds_patients = (pl.col("kind") == "patients").any().over("source")
    faults = quality.filter(is_unsound & is_rejected).sort(~holds_patients, "source", -n_rows, "reason")
    if len(faults):
        source, reason = faults.select("source", "reason").row(0)
        fix = next((fix for phrase, fix in FIXES.items() if phrase in reason), "Check its columns and formats.")
        raise UserError(f'Most rows of {source} were rejected. The commonest reason is "{reason}". {fix}')

    kept = quality.filter(outcome="kept")["kind"]
    for kind in ("patients", "events"):
        if kind not in kept:
            raise UserError(f"The extract has no usable {kind}. Check that its tables have rows under the header.")
