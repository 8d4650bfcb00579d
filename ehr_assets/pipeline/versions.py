"""A study's stored models, and which of them scores patients."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ehr_assets.base.errors import UserError
from ehr_assets.store import files
from ehr_assets.store.home import Home


@dataclass(frozen=True)
class Versions:
    """Each version is a card: its number, the fingerprint of its output, and what it was made from.

    A new version is put in use only if it is the first, or if the study file or the choice of extract has
    changed and nothing is pinned. New data alone makes a candidate, and never changes the model in use.
    """

    home: Home
    study: str

    @property
    def path(self) -> Path:
        return self.home.store / "versions" / f"{self.study}.json"

    def read(self) -> dict[str, Any]:
        return files.read_json(self.path) or {"versions": [], "used": [], "is_pinned": False}

    def in_use(self) -> dict[str, Any] | None:
        record = self.read()
        return record["versions"][record["used"][-1] - 1] if record["used"] else None

    def card(self, version: int | None = None) -> dict[str, Any]:
        """That version, or the one in use."""
        cards = self.read()["versions"]
        card = self.in_use() if version is None else next((each for each in cards if each["version"] == version), None)
        if not card:
            advice = (
                f"`ehr-assets models list {self.study}` shows them"
                if cards
                else f"`ehr-assets run {self.study}` fits one"
            )
            raise UserError(f"The study {self.study} has no {f'version {version}' if version else 'model'}. {advice}.")
        return card

    def add(self, card: dict[str, Any]) -> None:
        with self.home.lock("versions"):
            record, old = self.read(), self.in_use()
            known = next((each for each in record["versions"] if each["identity"] == card["identity"]), None)
            if known:
                # `clean` may have removed its files since, and the same model has now been made again.
                known["fingerprint"] = known["fingerprint"] if known == old else card["fingerprint"]
            else:
                known = {"version": len(record["versions"]) + 1} | card
                record["versions"].append(known)
            is_other_question = old and any(old[key] != card[key] for key in ("definition", "origin"))
            # A model of synthetic patients must never score real ones, pinned or not.
            if (
                not old
                or old["is_synthetic"] != card["is_synthetic"]
                or (is_other_question and not record["is_pinned"])
            ):
                record |= {"used": [*record["used"], known["version"]], "is_pinned": False}
            files.write_json(self.path, record)

    def pin(self, version: int) -> None:
        with self.home.lock("versions"):
            record = self.read()
            self._require_stored(self.card(version))
            used = record["used"] + [version] * (record["used"][-1:] != [version])
            files.write_json(self.path, record | {"used": used, "is_pinned": True})

    def unpin(self) -> None:
        with self.home.lock("versions"):
            files.write_json(self.path, self.read() | {"is_pinned": False})

    def roll_back(self) -> None:
        """Pins the version that was in use before this one."""
        with self.home.lock("versions"):
            record = self.read()
            if len(record["used"]) < 2:
                raise UserError(f"No other model of {self.study} has been in use, so there is none to go back to.")
            self._require_stored(self.card(record["used"][-2]))
            files.write_json(self.path, record | {"used": record["used"][:-1], "is_pinned": True})

    def _require_stored(self, card: dict[str, Any]) -> None:
        if not (self.home.store / "objects" / card["fingerprint"]).is_dir():
            raise UserError(f"Version {card['version']} of {self.study} was removed by `ehr-assets clean`.")
