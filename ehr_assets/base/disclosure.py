"""The one rule for showing counts of patients and rows in reports, logs and metadata."""

from dataclasses import dataclass

SMALL = 10
STEP = 5


@dataclass(frozen=True)
class Disclosure:
    """Counts of 1 to 10 show as `<=10` and the rest round to 5, unless `is_exact`."""

    is_exact: bool = False

    def rounded(self, n: int) -> int | None:
        """The count that may be shown or plotted, or None where it is too small."""
        if self.is_exact or n == 0:
            return n
        return None if n <= SMALL else STEP * round(n / STEP)

    def count(self, n: int) -> str:
        shown = self.rounded(n)
        return f"<={SMALL}" if shown is None else f"{shown:,}"

    def percent(self, n: int, total: int) -> str:
        """A percentage of the rounded counts, so that it gives neither count away."""
        part, whole = self.rounded(n), self.rounded(total)
        if not whole:
            return "n/a"
        return f"<={min(max(SMALL / whole, 0.001), 1):.1%}" if part is None else f"{part / whole:.1%}"
