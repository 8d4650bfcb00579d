"""Times the matching of 5,000 cases against 700,000 patients, under the bundled heart-failure design.

The pool is the hard case: one clinic, everyone of the study's ages, 28 visits each. The time is that of the
whole step, from stored concept events to matched sets.
"""

import resource
import time
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from ehr_assets.base import db
from ehr_assets.cohort.case_control import match
from ehr_assets.pipeline import studies
from ehr_assets.study.loader import BUNDLED

N_PATIENTS, N_CASES, N_VISITS = 700_000, 5_000, 28
TABLES = {
    "patients": f"""
        SELECT 'p' || i AS patient_id, DATE '1935-01-01' + (hash(i, 1) % 12000)::INTEGER AS birth_date,
            ['female', 'male'][i % 2 + 1] AS sex, NULL::DATE AS death_date, MAP {{'clinic': 'a'}} AS attributes
        FROM range({N_PATIENTS}) AS r (i)""",
    "concept_events": f"""
        SELECT 'visit' AS concept, 'p' || i AS patient_id,
            TIMESTAMP '2006-01-01' + to_days((hash(i, visit) % 3650)::INTEGER) AS time
        FROM range({N_PATIENTS}) AS r (i), range({N_VISITS}) AS v (visit)
        UNION ALL
        SELECT 'heart_failure', 'p' || i, TIMESTAMP '2012-01-01' + to_days((hash(i) % 1000 + 30 * code)::INTEGER)
        FROM range({N_CASES}) AS r (i), range(3) AS c (code)""",
    "records": "SELECT patient_id, max(time) AS last_time FROM concept_events GROUP BY patient_id",
    "periods": "SELECT '' AS patient_id, NULL::DATE AS end_date LIMIT 0",
}


def main():
    design = studies.read(BUNDLED / "heart_failure.yaml").case_control
    with TemporaryDirectory() as folder, db.connect() as con:
        for name, query in TABLES.items():
            con.sql(query).write_parquet(str(Path(folder) / name))
            db.mount(con, name, Path(folder) / name)
        began = time.perf_counter()
        matches = match(con, design, "heart_failure", date(2016, 1, 1), seed=0)["matches"]
        seconds = time.perf_counter() - began
    controls = matches.filter(label=0)["patient_id"]
    print(
        f"{matches['label'].sum():,} cases, {len(controls):,} controls, "
        f"{controls.n_unique() / len(controls):.0%} distinct"
    )
    print(f"{seconds:.1f} s, {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")


if __name__ == "__main__":
    main()
