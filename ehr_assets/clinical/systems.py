"""Code systems under their usual spellings."""

import re
from typing import Literal, get_args

Domain = Literal["encounter", "diagnosis", "procedure", "medication", "measurement", "social"]
DOMAINS: tuple[Domain, ...] = get_args(Domain)

_SPELLINGS = {
    "ICD9CM": "icd9 icd9cm icd9dx icd9diag icd9diagnosis 9 httphl7orgfhirsidicd9cm",
    "ICD9Proc": "icd9proc icd9pcs icd9procedure",
    "ICD10CM": "icd10 icd10cm icd10dx 10 httphl7orgfhirsidicd10cm httphl7orgfhirsidicd10",
    "ICD10PCS": "icd10pcs icd10proc httpwwwcmsgovmedicarecodingicd10",
    "SNOMED": "snomed snomedct sct httpsnomedinfosct",
    "LOINC": "loinc ln lnc httploincorg",
    "RxNorm": "rxnorm rxcui httpwwwnlmnihgovresearchumlsrxnorm",
    "NDC": "ndc httphl7orgfhirsidndc",
    "ATC": "atc httpwwwwhoccnoatc",
    "CPT4": "cpt cpt4 httpwwwamaassnorggocpt",
    "local": "local",
}

SYSTEMS = {spelling: system for system, spellings in _SPELLINGS.items() for spelling in spellings.split()}
"""Keyed by the spelling in lower case, with nothing but its letters and digits."""


def canonical_system(spelling: str) -> str:
    """Our name for a system. One that we do not know is kept, in lower case."""
    return SYSTEMS.get(re.sub("[^a-z0-9]", "", spelling.lower()), spelling.strip().lower())
