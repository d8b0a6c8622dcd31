"""What a formula says, as plain records. The parser and the command line both build these."""

import math
import re
from dataclasses import replace
from numbers import Integral, Real
from typing import Literal

from cutzoo.errors import DataError
from cutzoo.records import record

Kind = Literal["linear", "log", "categorical", "spline", "strata", "cut"]
FUNCTION_KINDS: dict[str, Kind] = {
    "log": "log",
    "C": "categorical",
    "spline": "spline",
    "strata": "strata",
    "cut": "cut",
}
PLAIN_NAME = r"[^\W\d][\w.]*"


def quoted(column: str) -> str:
    """A column's name as it is written in a formula."""
    return column if re.fullmatch(PLAIN_NAME, column) else f"`{column}`"


@record
class Variable:
    """One column and how it enters. `n`, `between` and `at` belong to `cut()`."""

    kind: Kind
    column: str
    n: int = 1
    between: tuple[float, float] | None = None
    at: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        where = f"cut({quoted(self.column)})"
        if isinstance(self.n, bool) or not isinstance(self.n, Integral) or self.n < 1:
            raise DataError(f"{where}: n is the number of cuts, 1 or more, not {self.n!r}.")
        if self.between is not None and not (len(self.between) == 2 and _rising(self.between)):
            raise DataError(f"{where}: between= takes two numbers, the lower first.")
        if not _rising(self.at):
            raise DataError(f"{where}: at= takes a number, or several in rising order.")
        if self.at and (self.between is not None or self.n not in (1, len(self.at))):
            raise DataError(f"{where}: a cut fixed by at= takes neither n= nor between=.")

    @property
    def is_unknown_cut(self) -> bool:
        return self.kind == "cut" and not self.at

    def __str__(self) -> str:
        if self.kind == "linear":
            return quoted(self.column)
        arguments = [quoted(self.column)]
        if self.at:
            arguments.append(f"at={self.at[0] if len(self.at) == 1 else self.at}")
        elif self.n > 1:
            arguments.append(f"n={self.n}")
        if self.between:
            arguments.append(f"between={self.between}")
        function = next(name for name, kind in FUNCTION_KINDS.items() if kind == self.kind)
        return f"{function}({', '.join(arguments)})"


def _rising(values: tuple[float, ...]) -> bool:
    numbers = all(isinstance(value, Real) and math.isfinite(value) for value in values)
    return numbers and list(values) == sorted(set(values))


Term = tuple[Variable, ...]  # several variables are an interaction


@record
class Response:
    """`Surv([entry,] time[, event])`, or `Interval(time, right)` when `right` is given."""

    time: str
    event: str | None = None
    event_value: str | float | tuple[str | float, ...] | None = None
    entry: str | None = None
    right: str | None = None

    @property
    def columns(self) -> list[str]:
        named = (self.entry, self.time, self.right, self.event)
        return [column for column in named if column is not None]

    def __str__(self) -> str:
        arguments = [quoted(column) for column in self.columns]
        if self.event_value is not None:
            operator = "in" if isinstance(self.event_value, tuple) else "=="
            arguments[-1] += f" {operator} {self.event_value!r}"
        return f"{'Surv' if self.right is None else 'Interval'}({', '.join(arguments)})"


@record
class Formula:
    response: Response
    terms: tuple[Term, ...] = ()

    def with_terms(self, terms: tuple[Term, ...]) -> "Formula":
        return replace(self, terms=terms)

    def __str__(self) -> str:
        return f"{self.response} ~ {terms_text(self.terms)}"


def terms_text(terms: tuple[Term, ...]) -> str:
    return " + ".join(":".join(map(str, term)) for term in terms) or "1"
