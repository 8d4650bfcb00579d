import os
import shutil

import pytest
from hypothesis import settings

from ehr_assets.base import db
from ehr_assets.store.home import Home
from ehr_assets_tests.homes import build, make_home

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

SLOWEST_FILES = ("test_daemon", "test_crashes", "test_browser", "test_outside_extracts", "test_docs", "test_cluster")


def pytest_configure(config):
    """Fit workers, commands and servers run in child processes, which pytest's warning filters do not reach."""
    os.environ["PYTHONWARNINGS"] = ",".join(config.getini("filterwarnings"))


def pytest_collection_modifyitems(items):
    """Workers take whole files in this order, so that none is left alone with a long one at the end."""
    items.sort(key=lambda item: item.path.stem not in SLOWEST_FILES)


@pytest.fixture
def con():
    with db.connect() as connection:
        yield connection


@pytest.fixture(scope="session")
def _finished(tmp_path_factory):
    home = make_home(tmp_path_factory.mktemp("finished") / "home")
    build(home, until="report")
    return home


@pytest.fixture
def home(_finished, tmp_path):
    """A home whose study `trial` has run to its report. Each test gets a copy, so it has also been moved."""
    return Home.open(shutil.copytree(_finished.path, tmp_path / "home"))
