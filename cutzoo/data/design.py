"""A right-hand side with its levels learnt from data, which turns any rows into a matrix."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cutzoo.arrays import Floats, Ints
from cutzoo.data.columns import (
    as_categories,
    as_numbers,
    comparable,
    find_column,
    holds_categories,
    label,
    listing,
    refuse_dates,
    rows_where,
    value_labels,
)
from cutzoo.data.formula import Term, Variable, terms_text, variables_of
from cutzoo.data.rules import Rule
from cutzoo.errors import DataError

MOST_LEVELS = 200
MOST_COLUMNS = 1_000


class _Column(NamedTuple):
    """One column of the matrix: a product of variables, each at a level or as a number."""

    name: str
    compares: str
    factors: tuple[tuple[Variable, int | None], ...]


@dataclass(frozen=True)
class Design:
    """`levels` has the categories of every column that is used as one, the reference first.

    `indicators` are the number columns that hold only 0 and 1.
    """

    terms: tuple[Term, ...]
    levels: dict[str, tuple[str, ...]]
    indicators: tuple[str, ...] = ()

    @classmethod
    def learn(cls, terms: tuple[Term, ...], table: pd.DataFrame) -> "Design":
        """`table` comes from `read_columns`, with the incomplete rows left out."""
        levels = {
            variable.column: tuple(table[variable.column].cat.categories)
            for variable in variables_of(terms)
            if isinstance(table[variable.column].dtype, pd.CategoricalDtype)
        }
        for column, found in levels.items():
            if len(found) > MOST_LEVELS:
                raise DataError(
                    f"Column '{column}' has {len(found):,} categories ({listing(found)}); the "
                    f"limit is {MOST_LEVELS}. If it should hold numbers, correct its text."
                )
        numbers = (each.column for each in variables_of(terms) if each.column not in levels)
        binary = (c for c in numbers if ((table[c] == 0) | (table[c] == 1)).all())
        design = cls(terms, levels, tuple(binary))
        width = sum(
            np.prod([len(levels.get(variable.column, "12")) - 1.0 for variable in term])
            for term in design.known_terms
        )
        if width > MOST_COLUMNS:
            raise DataError(f"The terms need {width:,.0f} coefficients; the limit is 1,000.")
        return design

    @property
    def cuts(self) -> tuple[Variable, ...]:
        """The markers whose cuts are unknown."""
        return tuple(variable for variable in variables_of(self.terms) if variable.is_unknown_cut)

    @property
    def bends(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in variables_of(self.terms) if variable.kind == "bend")

    @property
    def crossed_cuts(self) -> tuple[Term, ...]:
        """Each `cut(x):cut(y)`."""
        pairs = (term for term in self.terms if len(term) == 2)
        return tuple(term for term in pairs if all(each.is_unknown_cut for each in term))

    @property
    def splines(self) -> tuple[Variable, ...]:
        return tuple(variable for variable in variables_of(self.terms) if variable.kind == "spline")

    @property
    def strata(self) -> tuple[str, ...]:
        return tuple(each.column for each in variables_of(self.terms) if each.kind == "strata")

    @property
    def known_terms(self) -> tuple[Term, ...]:
        """The terms that `matrix` holds: all but unknown cuts, bends, splines and strata."""
        return tuple(term for term in self.terms if all(map(is_known, term)))

    def lone_marker(self) -> Variable:
        """The first unknown cut, for a method that gives its column shapes of its own."""
        if not self.cuts:
            raise DataError(
                'Put the marker in cut(), as in "Surv(time, event) ~ cut(marker) + age".'
            )
        cut = self.cuts[0]
        if any(each.column == cut.column and each != cut for each in variables_of(self.terms)):
            raise DataError(
                f"Column '{cut.column}' is the marker, so it cannot also be an adjuster."
            )
        return cut

    def treatment_of(self, cut: Variable) -> Variable | None:
        """The `trt` of `cut(x) * trt`, or of `spline(x) * trt`."""
        pairs = (term for term in self.terms if len(term) == 2 and cut in term)
        return next((v for term in pairs for v in term if is_known(v) and v != cut), None)

    @property
    def treatment(self) -> Variable | None:
        return next(filter(None, map(self.treatment_of, self.cuts)), None)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self._columns]

    @property
    def compares(self) -> list[str]:
        """What each coefficient compares, in words."""
        return [column.compares for column in self._columns]

    def positions(self, variable: Variable) -> list[int]:
        """Where a variable's main effect is in `names`."""
        used = [[factor for factor, _ in column.factors] for column in self._columns]
        return [position for position, factors in enumerate(used) if factors == [variable]]

    def name_of(self, variable: Variable) -> str:
        """A cut goes by its marker's name, unless the marker also enters in another way."""
        if variable.kind in ("log", "spline"):
            return f"{variable.kind}({variable.column})"
        twice = Variable("linear", variable.column) in variables_of(self.terms)
        return f"cut({variable.column})" if variable.kind == "cut" and twice else variable.column

    def matrix(self, table: pd.DataFrame) -> Floats:
        """The known terms as numbers, without an intercept."""
        matrix = np.ones((len(table), len(self._columns)), order="F")
        values_of = cache(partial(self._values, table=table))  # a category fills many columns
        for position, column in enumerate(self._columns):
            for variable, level in column.factors:
                values = values_of(variable)
                matrix[:, position] *= values if level is None else values == level
        return matrix

    @property
    def stratum_labels(self) -> list[str]:
        """Every combination of the strata's levels, in the order of `stratum`."""
        named = [[f"{column}={level}" for level in self.levels[column]] for column in self.strata]
        return [", ".join(combination) for combination in product(*named)]

    def stratum(self, table: pd.DataFrame) -> Ints:
        """Each row's position in `stratum_labels`; 0 without strata."""
        codes = np.zeros(len(table), np.int64)
        for column in self.strata:
            codes = codes * len(self.levels[column]) + self._codes(column, table)
        return codes

    def read(self, data: pd.DataFrame) -> pd.DataFrame:
        """New rows, checked and typed as the fitted ones were."""
        table = read_columns(self.terms, data, categorical=self.levels)
        for column in table:
            missing = table[column].isna().to_numpy()
            if missing.any():
                raise DataError(
                    f"Column '{column}' is missing in {rows_where(data.index, missing)} of the new "
                    "data. Fill those rows in or leave them out."
                )
            if column in self.levels:
                if unseen := set(table[column]) - set(self.levels[column]):
                    raise DataError(
                        f"Column '{column}' has the level {listing(map(repr, sorted(unseen)))}, "
                        f"which the fit never saw. It knows {listing(self.levels[column], 10)}."
                    )
                table[column] = table[column].cat.set_categories(self.levels[column])
        return table

    def _codes(self, column: str, table: pd.DataFrame) -> Ints:
        return table[column].cat.set_categories(self.levels[column]).cat.codes.to_numpy(np.int64)

    def _values(self, variable: Variable, table: pd.DataFrame) -> Any:
        if variable.column in self.levels:
            return self._codes(variable.column, table)
        values = table[variable.column].to_numpy(float)
        if variable.at:
            return Rule.for_values(variable.column, variable.at).group(values)
        return np.log(values) if variable.kind == "log" else values

    def _parts(self, variable: Variable) -> list[_Column]:
        name = self.name_of(variable)
        if variable.at:
            groups = Rule.for_values(variable.column, variable.at).labels
            suffixes = [f"[{i}]" if len(groups) > 2 else "" for i in range(len(groups))]
        elif variable.column in self.levels:
            groups = list(self.levels[variable.column])
            suffixes = [f"[{level}]" for level in groups]
        else:
            comparison = "1 vs 0" if variable.column in self.indicators else "per unit"
            return [_Column(name, comparison, ((variable, None),))]
        return [
            _Column(name + suffixes[level], f"{groups[level]} vs {groups[0]}", ((variable, level),))
            for level in range(1, len(groups))
        ]

    @cached_property
    def _columns(self) -> list[_Column]:
        return [
            _Column(
                ":".join(part.name for part in parts),
                " × ".join(part.compares for part in parts),
                tuple(factor for part in parts for factor in part.factors),
            )
            for term in self.known_terms
            for parts in product(*map(self._parts, term))
        ]

    def __str__(self) -> str:
        return terms_text(self.terms)


def is_known(variable: Variable) -> bool:
    return not variable.is_unknown_cut and variable.kind not in ("bend", "spline", "strata")


def typical_changes(matrix: Floats) -> Floats:
    """For each column, its step if it has two values, or else two standard deviations.

    An effect's prior is stated across this change, so that it depends on no unit.
    """
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    two_valued = ((matrix == low) | (matrix == high)).all(axis=0)
    return np.where(two_valued, high - low, 2 * matrix.std(axis=0))


def put_references_first(terms: tuple[Term, ...], table: pd.DataFrame, data: pd.DataFrame) -> None:
    """Reorder the levels in `table` as each C(x, ref=) asks, by a label or its code."""
    chosen: dict[str, str] = {}
    for variable in variables_of(terms):
        if variable.ref is None:
            continue
        name, wanted = variable.column, label(variable.ref)
        levels, labels = list(table[name].cat.categories), value_labels(find_column(data, name))
        matches = (
            [level for level in levels if level == wanted]
            or [level for level in levels if comparable(level) == comparable(wanted)]
            or [each for each in levels if each == labels.get(wanted) or labels.get(each) == wanted]
        )
        if len(matches) != 1:
            raise DataError(
                f"Column '{name}' has no level {variable.ref!r} in the rows used, to be the "
                f"reference. Its levels are {listing(levels, 10)}; name one of those."
            )
        if chosen.setdefault(name, matches[0]) != matches[0]:
            raise DataError(f"Column '{name}' is given two references; use one ref= for it.")
        table[name] = table[name].cat.reorder_categories(list(dict.fromkeys(matches + levels)))


def read_columns(
    terms: tuple[Term, ...],
    data: pd.DataFrame,
    categorical: Mapping[str, tuple[str, ...]] | None = None,
) -> pd.DataFrame:
    """The columns that the terms use, as numbers or categories, with every row.

    `categorical` has the levels of the categories; otherwise the terms and the data decide.
    """
    kinds: dict[str, set[str]] = {}
    for variable in variables_of(terms):
        kinds.setdefault(variable.column, set()).add(variable.kind)
    columns: dict[str, Any] = {}
    for name, used_as in kinds.items():
        column = find_column(data, name)
        declared = used_as & {"categorical", "strata"}
        if declared and used_as - declared:
            raise DataError(f"Column '{name}' is used both as a category and as a number.")
        if categorical is None:
            is_category = bool(declared) or (used_as == {"linear"} and holds_categories(column))
        else:
            is_category = name in categorical
        if is_category:
            if not declared:
                refuse_dates(column)
            columns[name] = as_categories(column, (categorical or {}).get(name, ()))
            continue
        remedy = f" If it holds categories, write C({name})." if used_as == {"linear"} else ""
        columns[name] = values = as_numbers(column, remedy=remedy)
        if "log" in used_as and (values <= 0).any():
            raise DataError(
                f"log({name}) needs positive values, but column '{name}' is 0 or less in "
                f"{rows_where(data.index, values <= 0)}. Add a constant to the column first."
            )
    return pd.DataFrame(columns, index=data.index)
