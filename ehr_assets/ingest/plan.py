"""How one source is parsed. Readers write plans, which travel as `Source.settings`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from ehr_assets.base.errors import UserError
from ehr_assets.base.frozen import Frozen
from ehr_assets.ingest.files import Table
from ehr_assets.ingest.headers import Header, read_header
from ehr_assets.ingest.settings import Code, Settings
from ehr_assets.ingest.sources import Source

type Output = Literal["patients", "events", "periods", "code_links"]


class Scan(Frozen):
    """Shows a table to a query as a view of trimmed text, with `line` and `fault`."""

    name: str
    member: str | None = None
    file: int = 0
    """Its place in `Source.files`."""
    header_line: int = 0
    delimiter: str = ","
    width: int = 0
    columns: Mapping[str, int | None] = {}
    """The query's name for each column, and its place in the table. An absent column is null."""
    constants: Mapping[str, str | None] = {}
    is_typed: bool = False
    """The format fixes its columns' types, so they are shown as they are."""
    attributes: Mapping[str, int] = {}
    """Gathered into the map `attributes`."""
    wide: tuple[tuple[int, Code], ...] = ()
    """Gathered into the list `results`."""

    @classmethod
    def of(cls, table: Table, header: Header, **shown: Any) -> Self:
        shape = {"header_line": header.line, "delimiter": header.delimiter, "width": len(header.names)}
        return cls(name=table.name, member=table.member, **shape, **shown)


class Step(Frozen):
    """Maps the view `cells` onto the columns of one raw table, as text."""

    output: Output
    query: str
    cells: Scan
    is_row_for_row: bool = False
    """The query keeps every row in its place, so the file can stream through it in parallel."""
    fixed: Mapping[str, str | None] = {}
    """The columns of its events that are known to be the same in every row."""


class Plan(Frozen):
    steps: tuple[Step, ...]
    lookups: Mapping[str, tuple[Scan, ...]] = {}
    helpers: tuple[str, ...] = ()
    """Queries over `cells` whose results the steps share, each as a table named after its file."""
    site: Mapping[str, Any] = {}
    """The settings that bear on typing a row."""

    @property
    def fixed(self) -> Mapping[str, str | None]:
        return self.steps[0].fixed if len(self.steps) == 1 else {}


@dataclass(frozen=True)
class Layout:
    """The columns of a format's table, parted by spaces.

    `time=start|date` is the column `start`, or else `date`, which queries see as `time`.
    """

    required: str
    optional: str = ""
    is_typed: bool = False

    @property
    def spellings(self) -> dict[str, list[str]]:
        columns = [each.split("=") for each in f"{self.required} {self.optional}".split()]
        return {column[0]: column[-1].split("|") for column in columns}

    @property
    def names(self) -> list[str]:
        return [name for names in self.spellings.values() for name in names]

    def fits(self, table: Table) -> bool:
        """Whether the header has most of the required columns, so that one missing is reported as such."""
        columns = set(read_header(table, self.names).columns)
        found = [bool(columns.intersection(names)) for names in Layout(self.required).spellings.values()]
        return sum(found) > len(found) / 2

    def scan(self, table: Table, **extras: Any) -> Scan:
        if table.kind == "NDJSON":
            return Scan(name=table.name, **extras)
        header = read_header(table, self.names)
        required = Layout(self.required).spellings
        columns = {ours: place(table, header, names, ours in required) for ours, names in self.spellings.items()}
        return Scan.of(table, header, columns=columns, is_typed=self.is_typed, **extras)


def place(table: Table, header: Header, names: Sequence[str], is_required: bool = True) -> int | None:
    """Where the header has the first of these names."""
    columns = header.columns
    for name in names:
        if columns.count(name) > 1:
            raise UserError(f"{table.name} has two columns named {name}. Remove or rename one.")
        if name in columns:
            return columns.index(name)
    if is_required:
        raise UserError(
            f"{table.name} has no column {' or '.join(names)}. Add it to the header, or give the site's "
            "name for it in extract.yaml (`ehr-assets check` proposes one)."
        )
    return None


@dataclass
class Reading:
    """What a reader makes of one table."""

    table: Table
    steps: list[Step]
    lookups: Mapping[str, tuple[Layout, Sequence[Table]]] = field(default_factory=dict)
    """Views that the queries join. One with no table is empty."""
    helpers: tuple[str, ...] = ()
    codes: Mapping[str, Code] = field(default_factory=dict)
    """The format's well-known local codes."""

    @classmethod
    def of(cls, table: Table, layout: Layout, queries: Mapping[Output, str], **constants: str) -> Self:
        """A table that goes through one query for each raw table that it fills."""
        cells = layout.scan(table, constants=constants)
        return cls(table, [Step(output=output, query=query, cells=cells) for output, query in queries.items()])

    def looking_up(self, **lookups: tuple[Layout, Sequence[Table]]) -> Self:
        return replace(self, lookups=lookups)

    def tables(self) -> list[Table]:
        return [self.table, *(table for _, tables in self.lookups.values() for table in tables)]

    def source(self, settings: Settings) -> Source:
        files = list(dict.fromkeys(table.path for table in self.tables()))
        lookups = {
            view: tuple(layout.scan(table, file=files.index(table.path)) for table in tables)
            or (Scan(name="", columns=dict.fromkeys(layout.spellings)),)
            for view, (layout, tables) in self.lookups.items()
        }
        outputs = {step.output for step in self.steps}
        keys = {"date_order", "timezone"}
        keys |= {"sex"} if "patients" in outputs else set()
        keys |= {"codes", "units", "decimal_mark"} if "events" in outputs else set()
        site = settings.model_copy(update={"codes": {**self.codes, **settings.codes}})
        plan = Plan(steps=tuple(self.steps), lookups=lookups, helpers=self.helpers, site=site.model_dump(include=keys))
        return Source(self.table.name, tuple(files), plan.model_dump(mode="json", exclude_defaults=True))
