"""Times cohorts, smoothing, features and leakage checks for all 55 age windows of 35,000 synthetic children."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from benchmarks.timing import BENCH, EHR_ASSETS, run
from ehr_assets.base.db import literal
from ehr_assets.demo.hospital import write_extract

N_CHILDREN, N_PATIENTS = 35_000, 150_000


def children(folder):
    """The first children of a larger hospital, with all their records."""
    write_extract(whole := folder / "hospital", N_PATIENTS, seed=1)
    (extract := folder / "children").mkdir()
    (extract / "extract.yaml").write_bytes((whole / "extract.yaml").read_bytes())
    with duckdb.connect() as con:
        con.execute(f"""
            CREATE TABLE children AS SELECT DISTINCT patient_id
            FROM read_csv({literal(whole / "patients.csv")}, all_varchar = true)
            WHERE birth_date >= '1995' ORDER BY patient_id LIMIT {N_CHILDREN}""")
        assert len(con.table("children")) == N_CHILDREN
        for path in whole.glob("*.csv"):
            rows = f"FROM read_csv({literal(path)}, all_varchar = true) SEMI JOIN children USING (patient_id)"
            con.execute(f"COPY ({rows}) TO {literal(extract / path.name)}")
    return extract


def main():
    BENCH.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=BENCH) as folder:
        command = [*EHR_ASSETS, "run", "pediatric_t2d", "--home", Path(folder, "home"), "--partitions", "all"]
        loading = run([*command, "--extract", children(Path(folder)), "--until", "events"])
        done = run([*command, "--until", "features"])
    steps = {}
    for line in done.output.splitlines():
        if line.startswith("pediatric_t2d/") and line.endswith(" s"):
            name = line.split()[0].rstrip(":")
            steps[name] = steps.get(name, 0) + float(line.split()[-2])
    print(done.output[done.output.index("Synthetic") :])
    print(f"Loading the extract took {loading.seconds:.0f} s.")
    print(
        *(f"{name}: {seconds:.0f} s in all" for name, seconds in steps.items()), f"seconds {done.seconds:.0f}", sep="\n"
    )


if __name__ == "__main__":
    main()
