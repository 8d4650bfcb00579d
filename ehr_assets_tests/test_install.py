"""`make install` and the files that state the Python version."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


@pytest.fixture
def checkout(tmp_path):
    """A checkout whose installation is newer than its requirements, and uses the running interpreter."""
    for name in ("Makefile", ".python-version", "pyproject.toml", "requirements.txt"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / ".venv" / "bin" / "python").symlink_to(sys.executable)
    (tmp_path / ".venv" / "installed").touch()
    return tmp_path


def run_make(checkout, *arguments):
    environment = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}", "UV_OFFLINE": "1"}
    command = [shutil.which("make"), *arguments]
    return subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)


def test_every_file_states_the_same_python_version():
    major, minor = map(int, PYTHON_VERSION.split("."))
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())

    assert sys.version_info[:2] == (major, minor)
    assert pyproject["project"]["requires-python"] == f">={major}.{minor},<{major}.{minor + 1}"
    assert pyproject["tool"]["ruff"]["target-version"] == f"py{major}{minor}"
    assert pyproject["tool"]["mypy"]["python_version"] == PYTHON_VERSION
    assert f"Python {PYTHON_VERSION}" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize(("required_version", "is_replaced"), [(PYTHON_VERSION, False), ("3.99", True)])
def test_only_a_venv_of_another_version_is_replaced(checkout, required_version, is_replaced):
    (checkout / ".python-version").write_text(required_version)

    result = run_make(checkout, "--dry-run", "install")

    assert result.returncode == 0
    assert ("create_venv.sh" in result.stdout) == is_replaced
    assert ("pip install" in result.stdout) == is_replaced


def test_a_missing_interpreter_gives_advice_and_keeps_the_venv(checkout):
    (checkout / ".python-version").write_text("3.99")

    result = run_make(checkout, "install")

    assert result.returncode != 0
    assert "uv python install 3.99" in result.stderr
    assert (checkout / ".venv" / "installed").exists()
