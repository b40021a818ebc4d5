"""Measured figures, their targets, and the table that shows them."""

import dataclasses
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

_COMPARISONS = {"<": operator.lt, "≤": operator.le, "≥": operator.ge}
_HEADINGS = ("What", "ROCm", "Measured", "Baseline", "Ratio", "Target", "Result", "Checked")


@dataclass(frozen=True)
class Target:
    comparison: Literal["<", "≤", "≥"]
    limit: float
    of_ratio: bool = False


@dataclass(frozen=True)
class Baseline:
    name: str
    value: float


@dataclass(frozen=True)
class Account:
    """What became of the records of the work that was measured."""

    recorded: int
    dropped: int = 0

    @staticmethod
    def total(accounts: Sequence["Account"]) -> "Account":
        return Account(sum(a.recorded for a in accounts), sum(a.dropped for a in accounts))

    def __str__(self) -> str:
        return f"{self.recorded:,} recorded, {self.dropped:,} dropped"


@dataclass(frozen=True)
class Row:
    what: str
    value: float
    unit: str
    target: Target | None = None
    baseline: Baseline | None = None
    runtime: str | None = None
    account: Account | None = None

    @property
    def ratio(self) -> float | None:
        return self.value / self.baseline.value if self.baseline else None

    @property
    def result(self) -> str | None:
        if self.target is None:
            return None
        judged = self.ratio if self.target.of_ratio else self.value
        assert judged is not None, f"{self.what} has no baseline"
        # Dropping a record is cheaper than keeping it, so such a figure proves nothing.
        lossless = self.account is None or self.account.dropped == 0
        within = _COMPARISONS[self.target.comparison](judged, self.target.limit)
        return "met" if within and lossless else "missed"

    def json(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"ratio": self.ratio, "result": self.result}

    def cells(self) -> list[str]:
        target, baseline = self.target, self.baseline
        limit_unit = "x" if target and target.of_ratio else f" {self.unit}"
        return [
            self.what,
            self.runtime or "",
            self._amount(self.value),
            f"{self._amount(baseline.value)}, {baseline.name}" if baseline else "",
            f"{self.ratio:.2f}x" if baseline else "",
            f"{target.comparison} {target.limit:g}{limit_unit}" if target else "",
            "**missed**" if self.result == "missed" else self.result or "",
            str(self.account or ""),
        ]

    def _amount(self, value: float) -> str:
        decimals = 0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2
        return f"{value:.{decimals}f} {self.unit}"


@dataclass(frozen=True)
class Skipped:
    what: str
    reason: str

    def json(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"result": "skipped"}

    def cells(self) -> list[str]:
        return [self.what, "", "", "", "", "", "skipped", self.reason]


def markdown(rows: Sequence[Row | Skipped]) -> str:
    lines = [list(_HEADINGS), *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
