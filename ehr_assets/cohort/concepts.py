"""Finds the events that a study's concepts mean."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any

import polars as pl

from ehr_assets.base import db
from ehr_assets.base.disclosure import SMALL
from ehr_assets.clinical.measures import MEASURES
from ehr_assets.clinical.systems import canonical_system
from ehr_assets.cohort import phenotypes
from ehr_assets.study.concepts import ANY_SYSTEM, PATIENT_FACTS, Concept
from ehr_assets.study.schema import PatientStudy

LIMITS = ("at_least", "above", "at_most", "below")
RULE_COLUMNS = dict.fromkeys(("concept", "kind", "domain", "system", "pattern"), pl.String) | {
    "is_exception": pl.Boolean
}
LIMIT_COLUMNS: dict[str, Any] = {
    "concept": pl.String,
    "texts": pl.List(pl.String),
    "only_unit": pl.String,
} | dict.fromkeys(LIMITS, pl.Float64)


def find_concepts(con: db.Connection, study: PatientStudy, names: set[str]) -> None:
    """Makes the table `concept_events` for these concepts and phenotypes, and for their parts."""
    needed = sorted(study.with_parts(names))
    concepts = {name: concept for name in needed if (concept := study.concept(name))}
    rules = [(name, *rule) for name, concept in concepts.items() for rule in _rules(concept)]
    limits = [(name, *_limits(concept)) for name, concept in concepts.items()]
    con.register("concept_rules", pl.DataFrame(rules, RULE_COLUMNS, orient="row"))
    con.register("concept_limits", pl.DataFrame(limits, LIMIT_COLUMNS, orient="row"))
    db.create(con, "cohort/concept_codes")
    db.create(con, "cohort/concept_events")

    if set(PATIENT_FACTS) & set(needed) - set(concepts):
        db.insert(con, "concept_events", "cohort/patient_fact_events", names=sorted(set(needed) - set(concepts)))
    for name, concept in concepts.items():
        if concept.derived:
            inputs = list(study.parts_of(name))
            db.insert(con, "concept_events", "cohort/derivable_events", concept=name, inputs=inputs)
    for name, phenotype in study.phenotypes.items():
        if name in needed:
            phenotypes.add_onsets(con, name, phenotype)


def count_patients(con: db.Connection, study: PatientStudy, names: set[str]) -> pl.DataFrame:
    """For each concept: the patients it matches and, where there are none, what it may have meant."""
    counts = dict(db.frame(con, "cohort/concept_counts").iter_rows())
    rows = [
        (name, counts.get(name, 0), None if name in counts else _advice(con, study, name))
        for name in sorted(study.with_parts(names))
    ]
    return pl.DataFrame(rows, {"concept": pl.String, "n_patients": pl.Int64, "advice": pl.String}, orient="row")


def _rules(concept: Concept) -> Iterator[tuple[str, str | None, str | None, str, bool]]:
    if concept.measure:
        for code in MEASURES[concept.measure].loinc:
            yield "code", "measurement", "LOINC", code, False
    for is_exception, codes in ((False, concept.codes), (True, concept.except_)):
        for spelling, patterns in codes.items():
            system = None if spelling == ANY_SYSTEM else canonical_system(spelling)
            is_diagnosis = system in ("ICD9CM", "ICD10CM")
            domain = concept.domain or ("diagnosis" if is_diagnosis else None)
            for pattern in patterns:
                glob = _glob(pattern, system)
                yield ("wildcard" if glob else "code"), domain, system, glob or pattern, is_exception
    for name in concept.names:
        yield "name", concept.domain, None, name, False
    if not (concept.measure or concept.codes or concept.names or concept.derived):
        yield "wildcard", concept.domain, None, "*", False


def _glob(pattern: str, system: str | None) -> str | None:
    """The pattern for SQL's GLOB, or None for a plain code. A capital X is a real letter of ICD-10."""
    one_character = {"ICD9CM": "[xX]", "ICD10CM": r"(?<=[\d.])x"}.get(system or "", "(?!)")
    escaped = re.sub(r"[?\[]", r"[\g<0>]", pattern)
    glob, n_wild = re.subn(one_character, "?", escaped)
    return glob if n_wild or "*" in pattern else None


def _limits(concept: Concept) -> tuple[object, ...]:
    texts = [text.lower() for text in concept.texts] or None
    return texts, concept.unit and concept.unit.lower(), *(getattr(concept, limit) for limit in LIMITS)


def _advice(con: db.Connection, study: PatientStudy, name: str) -> str:
    """Names the concept, and the nearest codes in the extract."""
    concept = study.concept(name)
    written = [code for codes in concept.codes.values() for code in codes] if concept else []
    known = db.frame(con, "cohort/domain_codes", domain=concept and concept.domain, small=SMALL)
    systems = dict(zip(known["code"], known["system"], strict=True))
    near = [match for code in written[:5] for match in get_close_matches(code.strip("*"), systems, n=2, cutoff=0.5)]
    listed = ", ".join(f"{code} ({systems[code]})" for code in dict.fromkeys(near))
    return f"The concept '{name}' matches no event." + (f" Near codes in the extract: {listed}." if near else "")
