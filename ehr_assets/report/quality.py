"""What became of the extract's rows, and how complete follow-up was."""

from collections.abc import Iterator

import polars as pl

from ehr_assets.report import wording
from ehr_assets.report.findings import Assessment, Findings
from ehr_assets.report.page import Block, Table, Text

MAX_FILES = 30
"""An extract of more may have a file for each patient, under the patient's name. Then none is named."""
N_REASONS = 8
OUTCOMES = ("kept", "duplicate", "rejected")


def data_quality(found: Findings) -> Iterator[Block]:
    extract, disclosure = found.extract, found.disclosure
    how = "judging by its last events" if extract.is_end_inferred else "as declared"
    text = f"The extract is in the {extract.format} layout and ends in {extract.end_date:%B %Y}, {how}."
    if len(extract.ignored) > MAX_FILES:
        text += f" {len(extract.ignored):,} of its files were not read."
    elif extract.ignored:
        text += f" These files were not read: {wording.listed(extract.ignored)}."
    else:
        text += " Every file in it was read."
    if found.share_ungrouped:
        shares = (f"{wording.percent(share)} for {name} codes" for name, share in found.share_ungrouped.items())
        text += f" The share with no group is {wording.listed(shares)}."
    yield Text(text)
    for lead, assessed in (("Censoring", found.main), ("Censoring in the population", found.population)):
        if assessed and (sentence := _censoring(found, assessed)):
            yield Text(sentence, lead)

    by = "source" if extract.quality["source"].n_unique() <= MAX_FILES else "kind"
    n_rows = pl.col("n_rows")
    files = (
        extract.quality.group_by(by)
        .agg(n_rows.sum(), *(n_rows.filter(outcome=name).sum().alias(f"n_{name}") for name in OUTCOMES))
        .sort(by)
    )
    rows = [
        (name, *map(disclosure.count, counts), disclosure.percent(counts[-1], counts[0]))
        for name, *counts in files.iter_rows()
    ]
    header = [
        "File" if by == "source" else "Table",
        "Rows",
        "Kept",
        "Duplicates",
        "Rejected",
        "Share rejected",
    ]
    yield Table("data_quality", "The extract's rows after quality control", header, rows, files)

    reasons = extract.quality.filter(outcome="rejected").group_by("reason").agg(n_rows.sum())
    # The order of exact counts would tell small ones apart.
    shown = pl.Series([disclosure.rounded(n) or 0 for n in reasons["n_rows"]], dtype=pl.Int64)
    reasons = reasons.sort(-pl.lit(shown), "reason")
    if len(reasons):
        listed = [(wording.capital(why.replace("_", " ")), disclosure.count(n)) for why, n in reasons.iter_rows()]
        note = f"The commonest {N_REASONS} of {len(reasons)} reasons; the saved table has all." * (
            len(reasons) > N_REASONS
        )
        yield Table("rejections", "Why rows were rejected", ["Reason", "Rows"], listed[:N_REASONS], reasons, note)


def _censoring(found: Findings, assessed: Assessment) -> str | None:
    if not assessed.n_rows or not assessed.attrition["rule"][-1].startswith("Not censored"):
        return None
    before, after = map(found.disclosure.rounded, assessed.attrition["n_rows"][-2:])
    if not before or not after:
        return None
    return (
        f"Follow-up ended too soon to know the outcome in {wording.percent(1 - after / before)} of rows. "
        "They are left out, and the others are weighted by the inverse chance of staying under follow-up. "
        f"The largest weight is {wording.number(assessed.largest_weight, 2)}."
    )
