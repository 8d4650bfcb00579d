"""The manual's examples run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[1]


def read_code_blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())


def test_the_tutorial_and_the_python_example(tmp_path, monkeypatch):
    [study] = read_code_blocks("tutorial.md", "yaml")
    assert len(study.splitlines()) <= 30
    (tmp_path / "stroke.yaml").write_text(study + "models: [logistic]\nprofiles: {quick: {bootstraps: 20}}\n")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")

    done = subprocess.run(
        ["sh", "-ec", "\n".join(read_code_blocks("tutorial.md", "sh"))], capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr
    assert "obs5y-gap0d,logistic,0." in done.stdout
    assert pl.read_csv("risks.csv", infer_schema_length=None).filter(patient_id=1)["risk"].item() > 0
    names = {}
    exec(read_code_blocks("results.md", "python")[0], names)
    assert len(names["scores"]) == 5


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))], ids=lambda page: page.name
)
def test_links(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())

    assert [target for target in targets if not (page.parent / target).exists()] == []
