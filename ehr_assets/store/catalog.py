"""`catalog.duckdb`: views of the current files. It is swapped whole, so an analyst can keep it open."""

from collections.abc import Mapping

import duckdb

from ehr_assets.base import db
from ehr_assets.store import files, fingerprints
from ehr_assets.store.home import Home


def publish(home: Home, views: Mapping[tuple[str, str], str]) -> None:
    """`views` maps a schema and a name to a query. The caller holds the lock `catalog`."""
    note = {"home": str(home.path), "views": fingerprints.of(sorted(views.items()))}
    if home.catalog.exists() and files.read_json(home.store / "catalog.json") == note:
        return
    (home.store / "catalog.json").unlink(missing_ok=True)
    with files.replacing(home.catalog) as draft, duckdb.connect(config=db.OFFLINE) as con:
        con.execute(f"ATTACH {db.literal(draft)} AS draft (STORAGE_VERSION 'v1.0.0'); USE draft; BEGIN")
        for (schema, name), query in views.items():
            con.execute(f"CREATE SCHEMA IF NOT EXISTS {db.identifier(schema)}")
            con.execute(f"CREATE VIEW {db.identifier(schema)}.{db.identifier(name)} AS {query}")
        con.execute("COMMIT; CHECKPOINT")
    files.write_json(home.store / "catalog.json", note)


def is_in_place(home: Home) -> bool:
    """Views hold whole paths, so a home that has moved needs its catalog written again."""
    note = files.read_json(home.store / "catalog.json")
    return home.catalog.exists() and bool(note) and note["home"] == str(home.path)


def connect(home: Home) -> db.Connection:
    """A read-only connection to the catalog as it is now, even if this process has an older one open."""
    con = duckdb.connect(config=db.OFFLINE | {"temp_directory": str(home.scratch / "catalog-spill")})
    con.execute(
        f"ATTACH {db.literal(home.catalog)} AS catalog (READ_ONLY); USE catalog; SET enable_progress_bar = false"
    )
    return con
