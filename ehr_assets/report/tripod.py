"""The items of TRIPOD+AI (Collins et al., BMJ 2024), in our own words, and where the report meets each."""

from collections.abc import Collection, Iterator

from ehr_assets.report.page import Block, Table, Text

RESULTS = ("Performance", "Matched results")
ITEMS: tuple[tuple[str, str, tuple[str, ...]], ...] = (
    ("1, 2", "A title and an abstract fit for the journal", ()),
    ("3", "The clinical need, who would use the model, and known inequalities", ()),
    ("4", "What the study set out to predict", ("Design",)),
    ("5", "The form of the data, and when it ends", ("Data quality",)),
    ("5, 6", "Why this source suits; its setting, centres, dates and treatments", ()),
    ("6", "Who could enter", ("Design",)),
    ("7", "How the data was checked and cleaned", ("Data quality",)),
    ("8", "The outcome and its horizon", ("Methods",)),
    ("9", "The predictors, and when they are read", ("Methods",)),
    ("8, 9", "Who recorded outcomes and predictors, and what they knew", ()),
    ("10", "Why this many patients are enough", ()),
    ("11", "What was done about missing data", ("Methods",)),
    ("12", "How models were built, tested and measured", ("Methods",)),
    ("13", "Whether the rarity of the outcome called for any measures", ()),
    ("14", "What was done to make the model fair", ()),
    ("15", "What the model gives out, and at which thresholds", ("Performance", "Population results")),
    ("16", "How the data for development and for evaluation differ", ()),
    ("17", "Ethical approval and consent", ()),
    ("18", "Funding, interests, protocol, registration, and access to data", ()),
    ("18", "The software behind the results", ("Provenance",)),
    ("19", "The part played by patients and the public", ()),
    ("20", "The flow of patients", ("Design",)),
    ("20", "What the patients were like", ("Cohort",)),
    ("21", "How many patients and outcomes there were", ("Design",)),
    ("22", "The final model, and how others can get it", ()),
    ("23", "Performance, with intervals", RESULTS),
    ("23", "Performance in subgroups and at each site", ("Subgroups",)),
    ("24", "Results after any recalibration", ("Population results",)),
    ("25, 26", "What the results mean, and their limits", ()),
    ("27", "Use in practice, and the next steps", ()),
)
"""Each item's number, its subject, and the sections of which any one covers it."""


def checklist(sections: Collection[str]) -> Iterator[Block]:
    rows = []
    for item, subject, places in ITEMS:
        place = next((each for each in places if each in sections), None)
        rows.append((item, subject, f"Filled in: {place}" if place else "Left to the author"))
    yield Text(
        "Journals ask that a prediction study follow TRIPOD+AI (Collins "
        "et al., BMJ 2024). These are its items in "
        "brief and in our own words; submit the official form."
    )
    yield Table("tripod_ai", "TRIPOD+AI items", ["Item", "Subject", "Status"], rows, text_columns=3)
