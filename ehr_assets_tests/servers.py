"""Servers that tests start on loopback, and always stop."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from urllib.request import ProxyHandler, Request, build_opener

import psutil

from ehr_assets_tests.homes import spawn


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def until(condition, seconds=180):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.5)
    return value


@contextmanager
def stopped_after(process):
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            family = psutil.Process(process.pid).children(recursive=True)
            process.kill()
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def graphql(url, query):
    request = Request(f"{url}/graphql", json.dumps({"query": query}).encode(), {"Content-Type": "application/json"})
    with suppress(OSError), build_opener(ProxyHandler({})).open(request, timeout=60) as response:
        return json.load(response)["data"]
    return None


def wait_for_assets(url):
    return until(lambda: (graphql(url, "{ assetNodes { assetKey { path } } }") or {}).get("assetNodes"))


@contextmanager
def ui(home):
    """`ehr-assets ui`, once it has loaded the definitions. Yields its address."""
    port = free_port()
    with (
        (home.path / "ui.log").open("w") as log,
        stopped_after(spawn(home, "ui", "--port", port, stdout=log, stderr=subprocess.STDOUT)),
    ):
        wait_for_assets(url := f"http://127.0.0.1:{port}")
        yield url
