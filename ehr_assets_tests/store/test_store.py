import os

import polars as pl
import pytest

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.step import save
from ehr_assets.store import catalog, fingerprints
from ehr_assets.store.home import Home
from ehr_assets.store.objects import Objects


@pytest.fixture
def home(tmp_path):
    return Home.open(tmp_path / "it's a [home]*")


def digest(home, name, values):
    return Objects(home).get(name, lambda folder: save(folder, {"t": pl.DataFrame({"x": values})})).digests["t"]


def test_a_digest_ignores_order_and_nothing_else(home):
    digests = [digest(home, str(i), values) for i, values in enumerate([[1, 2, 2], [2, 1, 2], [1, 2], [1, 1, 2]])]

    assert digests[0] == digests[1]
    assert len(set(digests)) == 3


def test_an_output_is_built_once_and_a_failed_one_leaves_nothing(home):
    def fail(folder):
        (folder / "half").write_text("x")
        raise OSError

    with pytest.raises(OSError):
        Objects(home).get("a", fail)
    assert Objects(home).find("a") is None
    assert not any(home.scratch.iterdir())

    Objects(home).get("a", lambda _: {"n": 1})
    assert Objects(home).get("a", fail).facts == {"n": 1}


def test_a_file_rewritten_with_its_old_size_and_time_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "SETTLED_NS", -1)
    path = tmp_path / "a.csv"
    path.write_text("A")
    before, stat = fingerprints.of_file(path, tmp_path / "memory"), path.stat()

    while path.stat().st_ctime_ns == stat.st_ctime_ns:
        path.write_text("B")
        os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))

    assert fingerprints.of_file(path, tmp_path / "memory") != before


def test_an_open_catalog_survives_a_new_one(home):
    catalog.publish(home, {("s", "v"): "SELECT 1"})
    with catalog.connect(home) as analyst:
        catalog.publish(home, {("s", "v"): "SELECT 2"})

        with catalog.connect(home) as newcomer:
            assert (analyst.sql("FROM s.v").fetchall(), newcomer.sql("FROM s.v").fetchall()) == (
                [(1,)],
                [(2,)],
            )


def test_a_home_is_private_and_has_telemetry_off(home):
    assert home.path.stat().st_mode & 0o077 == 0
    assert "telemetry: {enabled: false}" in (home.dagster / "dagster.yaml").read_text()


@pytest.mark.parametrize(("text", "message"), [("format_version: 2", "newer"), ("profil: paper", "profil: Extra")])
def test_bad_settings_are_refused(home, text, message):
    home.settings_file.write_text(text)

    with pytest.raises(UserError, match=message):
        Home.open(home.path)
