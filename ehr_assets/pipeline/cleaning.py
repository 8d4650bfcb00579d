"""Removes outputs that nothing current depends on."""

import shutil
from pathlib import Path

from ehr_assets.base.errors import UserError
from ehr_assets.pipeline.publishing import publish
from ehr_assets.pipeline.session import Session
from ehr_assets.pipeline.versions import Versions

BUSY = "A run is at work in this home, so nothing was removed. Try again when it has ended."


def clean(session: Session) -> tuple[int, int]:
    """Returns how many outputs and bytes were removed."""
    home = session.home
    publish(session)
    try:
        with home.working(alone=True):
            kept = _reachable(session)
            superseded = [path for path in session.objects.root.glob("*") if path.name not in kept]
            n_bytes = sum(map(_size, [*superseded, home.scratch]))
            for path in superseded:  # Moved first, so that a crash cannot leave half an output in place.
                path.rename(home.scratch / path.name)
            for path in home.scratch.iterdir():
                shutil.rmtree(path)
            for path in superseded:
                Path(home.lock(path.name).lock_file).unlink(missing_ok=True)
    except BlockingIOError:
        raise UserError(BUSY) from None
    return len(superseded), n_bytes


def _reachable(session: Session) -> set[str]:
    """Current outputs, each study's model in use and the one before it, and all that they use."""
    waiting = session.pointers.fingerprints()
    for path in (session.home.store / "versions").glob("*.json"):
        versions = Versions(session.home, path.stem)
        waiting |= {versions.card(number)["fingerprint"] for number in versions.read()["used"][-2:]}
    kept = set()
    while waiting:
        kept.add(fingerprint := waiting.pop())
        if output := session.objects.find(fingerprint):
            waiting |= set(output.facts.get("uses", ())) - kept
    return kept


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
