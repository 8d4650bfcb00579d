"""Shows the current results to the outside: the catalog, and the `reports` folder."""

import re
import shutil
from collections.abc import Mapping
from pathlib import Path

from ehr_assets.base import db
from ehr_assets.pipeline.freshness import Freshness
from ehr_assets.pipeline.session import Session
from ehr_assets.pipeline.step import Step
from ehr_assets.store import catalog, files
from ehr_assets.store.objects import Output


def publish(session: Session) -> None:
    home = session.home
    with home.working(), home.lock("catalog"):
        freshness = Freshness(session, is_lenient=True)
        views: dict[tuple[str, str], str] = {}
        reports: dict[str, Output] = {}
        for step in session.graph.steps.values():
            schema = step.study.name if step.study else "main"
            if step.partitions and step.views and (outputs := freshness.current_partitions(step)):
                views |= {(schema, name): _stacked(step, query, outputs) for name, query in step.views.items()}
            elif not step.partitions and (output := freshness.current(step)):
                views |= {(schema, name): _over(query, output) for name, query in step.views.items()}
                reports |= {schema: output} if step.name == "report" else {}
        if (home.store / "refreshes").is_dir():
            views["main", "refreshes"] = f"FROM {db.parquet(home.store / 'refreshes')}"
        catalog.publish(home, views)
        _publish_reports(session, reports, freshness.current(session.graph.steps["events"]))


def _over(query: str, output: Output) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: db.parquet(output.path(match[1])), query)


def _stacked(step: Step, query: str, outputs: Mapping[str, Output]) -> str:
    """Unions nest, so thousands of partitions are joined by halves."""
    parts = [
        f"SELECT {db.literal(key)} AS {step.partition_column}, * FROM ({_over(query, output)})"
        for key, output in outputs.items()
    ]
    while len(parts) > 1:
        parts = [" UNION ALL ".join(f"({part})" for part in parts[i : i + 2]) for i in range(0, len(parts), 2)]
    return parts[0]


def _publish_reports(session: Session, current: Mapping[str, Output], clean: Output | None) -> None:
    """A report that is out of date stays, marked so in the index, unless it came from another extract."""
    home = session.home
    before = files.read_json(home.store / "reports.json") or {}
    origin = clean and clean.facts["origin"]
    cards = {name: card | {"is_current": False} for name, card in before.items() if card["origin"] in (None, origin)}
    for name in before.keys() - cards.keys() - current.keys():
        (home.reports / f"{name}.html").unlink(missing_ok=True)
        shutil.rmtree(home.reports / name, ignore_errors=True)
    for name, output in current.items():
        cards[name] = output.facts["card"] | {
            "fingerprint": output.fingerprint,
            "origin": output.facts.get("origin"),
            "is_current": True,
        }
        if (
            before.get(name, {}).get("fingerprint") != output.fingerprint
            or not (home.reports / f"{name}.html").exists()
        ):
            copy_report(output.folder, home.reports, name)
    if cards != before or (cards and not (home.reports / "index.html").exists()):
        from ehr_assets.report.index import render_index

        files.write_text(home.reports / "index.html", render_index(cards))
        files.write_json(home.store / "reports.json", cards)


def copy_report(source: Path, reports: Path, name: str) -> None:
    """`report.html` becomes `<name>.html`, and the saved tables and figures go into `<name>/`."""
    shutil.rmtree(reports / name, ignore_errors=True)
    shutil.copytree(source / "files", reports / name)
    with files.replacing(reports / f"{name}.html") as draft:
        shutil.copyfile(source / "report.html", draft)
