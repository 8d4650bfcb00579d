"""What the UI shows of an output. Counts obey the disclosure rule, and no row is ever previewed."""

from base64 import b64encode
from typing import Any

import dagster as dg

from ehr_assets.base.disclosure import Disclosure
from ehr_assets.pipeline.step import Step
from ehr_assets.store.objects import Output

SHOWN_FACTS = (
    *("format", "is_synthetic", "largest_weight", "share_of_codes_ungrouped", "auroc", "model", "window_key"),
    *("windows_finished", "conditions_finished", "report"),
)


def asset_key(step: Step, asset: str) -> dg.AssetKey:
    return dg.AssetKey([step.study.name, asset] if step.study else asset)


def describe(step: Step, asset: str, output: Output, disclosure: Disclosure) -> dict[str, Any]:
    facts, table = output.facts, output.facts.get("shown", asset)
    shown: dict[str, Any] = {"fingerprint": output.fingerprint}
    if table in output.n_rows:
        columns = {name: str(kind) for name, kind in output.scan(table).collect_schema().items()}
        n_rows = output.n_rows[table]
    else:
        columns, n_rows = facts.get("columns", {}).get(asset), facts.get("sizes", {}).get(asset)
    if columns:
        shown["dagster/column_schema"] = dg.TableSchema.from_name_type_dict(columns)
        shown["rows"] = disclosure.count(n_rows)
    if asset == next(iter(step.assets)):
        shown |= {name.removeprefix("n_"): disclosure.count(n) for name, n in facts.items() if name.startswith("n_")}
        shown |= {name: facts[name] for name in SHOWN_FACTS if facts.get(name) not in (None, {})}
        shown |= {"notes": " ".join(facts["notes"])} if facts.get("notes") else {}
        for plot in output.folder.glob("*.png"):
            shown[plot.stem] = dg.MetadataValue.md(
                f"![{plot.stem}](data:image/png;base64,{b64encode(plot.read_bytes()).decode()})"
            )
    return shown


def check_results(step: Step, output: Output) -> list[dg.AssetCheckResult]:
    """A check that had nothing to look at passes, and says so."""
    key, results = asset_key(step, next(iter(step.assets))), output.facts.get("checks", {})
    return [
        dg.AssetCheckResult(
            passed=results.get(name, True),
            asset_key=key,
            check_name=name,
            severity=dg.AssetCheckSeverity.ERROR if name in step.blocking_checks else dg.AssetCheckSeverity.WARN,
            description=description if name in results else "There was nothing to check.",
        )
        for name, description in step.checks.items()
    ]
