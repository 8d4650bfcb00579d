"""The UI in Chromium, as a user would drive it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import dagster as dg
import pytest
from playwright.sync_api import expect, sync_playwright

from ehr_assets.defs.launching import open_instance
from ehr_assets.pipeline.graph import Graph
from ehr_assets.study.loader import BUNDLED
from ehr_assets_tests.homes import WINDOW, cli, make_home, query, write_study
from ehr_assets_tests.servers import free_port, stopped_after, ui, until, wait_for_assets

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page():
    """Any request that would leave this machine is stopped, and fails the test."""
    outside = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        opened = browser.new_page(viewport={"width": 1500, "height": 950})
        opened.route(
            re.compile(r"^(?!http://127\.0\.0\.1:)http"),  # A function here would hold up every request while we wait.
            lambda route: (outside.append(route.request.url), route.abort()),
        )
        opened.set_default_timeout(40_000)
        expect.set_options(timeout=40_000)
        yield opened
        browser.close()
    assert outside == []


def materialize(page, address, keys=None):
    """Presses the page's button and, for partitions, picks those keys or all of them."""
    page.goto(address)
    page.get_by_role("button", name=re.compile("^materialization Materialize")).click()
    if keys == "all":
        page.get_by_role("dialog").get_by_role("button", name="All", exact=True).click()
    elif keys:
        page.get_by_text("Select a partition or create one").click()
        for key in keys:
            page.get_by_role("menuitem", name=key).click()
        page.get_by_text("Partition selection").click()
    if keys:
        page.get_by_role("button", name="Launch backfill").click()


@pytest.fixture
def home(tmp_path):
    made = make_home(tmp_path / "home", studies=["hba1c", "simulation"], sensor_seconds=3_600)
    cheap = re.sub(r"(?s)    models: \[mlp.*", "    models: [logistic]", (BUNDLED / "simulation.yaml").read_text())
    write_study(made, cheap, "simulation")
    assert cli(made, "run", "hba1c", "--until", "cohort").exit_code == 0
    return made


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_ui_shows_runs_materializes_and_backfills(home, page, tmp_path):
    graph = Graph.read(home)
    conditions = graph.partitions("simulation")[:3]

    with ui(home) as url, open_instance(home) as instance:

        def finished(*key):
            return instance.get_materialized_partitions(dg.AssetKey(key))

        page.goto(f"{url}/locations/ehr_assets.definitions/asset-groups/hba1c")
        expect(page.get_by_text("leakage_check", exact=True).first).to_be_visible()
        page.goto(f"{url}/assets/hba1c/cohort?view=events")
        expect(page.get_by_text(WINDOW).first).to_be_visible()

        materialize(page, f"{url}/assets/simulation/reference_curves")
        until(lambda: instance.get_latest_materialization_event(dg.AssetKey(["simulation", "reference_curves"])), 60)

        materialize(page, f"{url}/assets/hba1c/cohort", "all")
        until(lambda: instance.get_backfills(), 60)
        materialize(page, f"{url}/locations/ehr_assets.definitions/asset-groups/simulation", conditions)
        until(lambda: len(instance.get_backfills()) == 2, 60)
        until(lambda: finished("hba1c", "cohort") == set(graph.partitions("hba1c")))
        until(lambda: finished("simulation", "metrics") == set(conditions))

    assert query(home, "SELECT count(DISTINCT condition) FROM simulation.metrics").item() == 3
    assert query(home, "SELECT count(DISTINCT window_key) FROM hba1c.attrition").item() == 5

    port, environment = free_port(), os.environ | {"EHR_ASSETS_HOME": str(home.path)}
    environment.pop("DAGSTER_HOME", None)
    checkout = tmp_path / "checkout"
    checkout.mkdir()
    for name in "workspace.yaml", "dagster.yaml":
        shutil.copy(Path(__file__).parents[2] / name, checkout)
    command = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-h", "127.0.0.1", "-p", str(port)]
    with stopped_after(subprocess.Popen(command, cwd=checkout, env=environment, stderr=subprocess.DEVNULL)):
        wait_for_assets(f"http://127.0.0.1:{port}")
        page.goto(f"http://127.0.0.1:{port}/assets/hba1c/cohort")
        expect(page.get_by_text("One row for each prediction").first).to_be_visible()
