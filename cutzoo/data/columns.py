"""Turn one column, however it was typed, into numbers, events or categories."""

import difflib
import re
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from cutzoo.arrays import Bools, Floats
from cutzoo.errors import DataError, DataWarning

# Compared in lower case. "none" and "unknown" are left out: they are often real categories.
MISSING = frozenset(
    {"", ".", "-", "--", "'--", "–", "—", "?", "na", "n/a", "n.a.", "nan", "null", "<na>"}
    | {"missing", "#n/a", "#null!", "#value!", "#div/0!", "[unknown]", "[discrepancy]"}
    | {"[not available]", "[not applicable]", "[not evaluated]"}
)
MISSING_AMONG_NUMBERS = frozenset({"none", "unknown", "nd", "not done", "not available"})
EVENT_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "dead", "died", "death", "deceased", "event"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "alive", "living", "censored", "censor"), 0.0),
}
EXAMPLES_SHOWN = 5
MOST_BANDS = 4


def listing(items: Iterable[Any], most: int = EXAMPLES_SHOWN) -> str:
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def rows_where(index: pd.Index, mask: Bools) -> str:
    """Name rows by their labels in the user's table."""
    return f"row{'s' if mask.sum() > 1 else ''} {listing(index[mask])}"


def find_column(data: pd.DataFrame, name: str) -> pd.Series:
    if not isinstance(data, pd.DataFrame):
        raise DataError(
            f"The data must be a pandas DataFrame, not a {type(data).__name__}; "
            "read_table() reads a file."
        )
    names = [str(column) for column in data.columns]
    if name not in names:
        alike = [other for other in names if _folded(other) == _folded(name)]
        if len(alike) == 1:
            return data.iloc[:, names.index(alike[0])].rename(name)
    if names.count(name) > 1:
        raise DataError(f"The data have {names.count(name)} columns called '{name}'; rename one.")
    if name not in names:
        by_lower_case = {other.lower(): other for other in names}
        close = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
        hint = f"Did you mean '{by_lower_case[close[0]]}'?" if close else ""
        raise DataError(f"There is no column '{name}' among {listing(names, 20)}. {hint}".strip())
    return data.iloc[:, names.index(name)].rename(name)


def _folded(text: str) -> str:
    """One spelling for a word, whatever its case, spacing, width, accents' coding or full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def as_text(column: pd.Series) -> pd.Series:
    """Each value's label, the same for 2, 2.0 and " 2"; missing values become None."""
    codes, values = pd.factorize(column)
    labels = [label(value) for value in values]
    known = [None if text.lower() in MISSING else text for text in labels]
    texts = np.array([*known, None], dtype=object)[codes]
    return pd.Series(texts, index=column.index, name=column.name, dtype=object)


def label(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    return str(value).strip()


def _read_numbers(column: pd.Series) -> tuple[Floats, Bools]:
    """The numbers in a column, and which cells hold other text."""
    if types.is_numeric_dtype(column) and not types.is_complex_dtype(column):
        return column.to_numpy(float, na_value=np.nan, copy=True), np.zeros(len(column), bool)
    if types.is_datetime64_any_dtype(column) or types.is_timedelta64_dtype(column):
        raise DataError(
            f"Column '{column.name}' holds dates or durations. Give plain numbers, such as the "
            "days from entry: (end - start).dt.days."
        )
    text = as_text(column)
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float, copy=True)
    stray = np.isnan(numbers) & text.notna().to_numpy()
    stray[stray] = [cell.lower() not in MISSING_AMONG_NUMBERS for cell in text[stray]]
    return numbers, stray


def as_numbers(column: pd.Series, *, allow_infinite: bool = False, remedy: str = "") -> Floats:
    """Numbers with NaN for missing; any other text is an error."""
    numbers, stray = _read_numbers(column)
    if stray.any():
        raise DataError(
            f"Column '{column.name}' should hold numbers, but has "
            f"{listing(repr(str(cell)) for cell in column[stray].unique())} "
            f"({rows_where(column.index, stray)}). Replace each with a number or leave it empty."
            + remedy
        )
    if not allow_infinite and np.isinf(numbers).any():
        raise DataError(
            f"Column '{column.name}' is infinite in {rows_where(column.index, np.isinf(numbers))}. "
            "Give a finite value, or leave the cell empty."
        )
    return numbers


def holds_categories(column: pd.Series) -> bool:
    """Text does, unless it is mostly numbers: those with a stray "<0.1" are still numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return True
    numbers, stray = _read_numbers(column)
    read = ~np.isnan(numbers)
    texts = column[stray].unique()
    # A few of these are bands, such as <60 and >=60. More are measurements, such as 1,5 or 45%.
    measured = sum(bool(re.fullmatch(r"[<>≤≥=~\s+-]*\d[\d.,\s]*%?", str(text))) for text in texts)
    if measured > MOST_BANDS:
        return False
    return bool(stray.sum() > read.sum() and len(texts) > len(np.unique(numbers[read])) / 2)


def as_categories(column: pd.Series) -> "pd.Categorical":
    """Levels keep a declared order; otherwise 5 comes before 10, and "T2" before "T10"."""
    text = as_text(column)
    present = set(text.dropna())
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = dict.fromkeys(map(label, column.cat.categories))
        return pd.Categorical(text, [level for level in declared if level in present])
    if slips := _slips(text):
        merged = listing(f"{slip!r} as {level!r}" for slip, level in slips.items())
        warnings.warn(f"In column '{column.name}', read {merged}.", DataWarning, stacklevel=2)
        text = text.replace(slips)
    return pd.Categorical(text, sorted(present - set(slips), key=_natural_order))


def _slips(text: pd.Series) -> dict[str, str]:
    """The rarer spellings of each level, and its commonest: "male." is no new sex."""
    commonest: dict[str, str] = {}
    slips = {}
    for level in text.value_counts().index:
        word = _folded(level)
        # Case is all that tells the genotypes AA, Aa and aa apart.
        is_genotype = re.fullmatch(r"(?:([a-z])[/|]?\1)+", word)
        if not is_genotype and commonest.setdefault(word, level) != level:
            slips[level] = commonest[word]
    return slips


def _natural_order(level: str) -> tuple[float, int, list[str], str]:
    """By a leading number, with the band <20 before 20-50; then as text, with T2 before T10."""
    lead = re.match(r"([<≤]?)[>≥]?=?\s*([-+]?\d*\.?\d+(?:e[-+]?\d+)?)", level)
    number, side = (float(lead[2]), -len(lead[1])) if lead else (np.inf, 0)
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", level)]
    return number, side, [part.lower() for part in parts], level


def as_events(column: pd.Series, event_value: Any = None) -> Floats:
    """1 for an event, 0 for none and NaN for missing."""
    positions, distinct = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(distinct))
    found = sorted(set(text.dropna()), key=_natural_order)
    if event_value is None:
        codes = {value: _event_code(value) for value in found}
        if None in codes.values():
            example = found[-1] if found[-1].isdigit() else repr(found[-1])
            raise DataError(
                f"Column '{column.name}' holds {listing(found, 8)}, so it is not clear which value "
                f"is the event. Name it, as in Surv(time, {column.name} == {example}), or with "
                "--event-value on the command line."
            )
    else:
        named = event_value if isinstance(event_value, tuple) else (event_value,)
        wanted = {_comparable(label(value)): value for value in named}
        if absent := set(wanted) - set(map(_comparable, found)):
            raise DataError(
                f"No row of column '{column.name}' has the event value {wanted[min(absent)]!r}. "
                f"Its values are {listing(found, 8)}; name one of those."
            )
        codes = {
            value: float(_comparable(value) in wanted)
            for value in found
            if value.lower() != "unknown"
        }
    return text.map(codes).to_numpy(float, na_value=np.nan)[positions]


def _comparable(value: str) -> str:
    number = pd.to_numeric(value, errors="coerce")
    word = _folded(value) if np.isnan(number) else label(float(number))
    return {"true": "1", "false": "0"}.get(word, word)


def _event_code(value: str) -> float | None:
    word = _comparable(value)
    if word == "unknown":
        return np.nan
    # cBioPortal writes 1:DECEASED and 0:DiseaseFree.
    if re.fullmatch(r"[01](:\s*[a-z].*)?", word):
        return float(word[0])
    return EVENT_WORDS.get(word)
