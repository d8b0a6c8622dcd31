"""Find the table in a sheet of cells that people made: its header, its rows and its types."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from cutzoo.arrays import Floats
from cutzoo.data.columns import MISSING, label
from cutzoo.data.numerals import choose_mark, is_number, respell
from cutzoo.errors import DataWarning

Row = Sequence[Any]

ROWS_SAMPLED = 200
MOST_HEADER_ROWS = 4
MOST_FOOTER_ROWS = 10
SUMMARY_LABEL = re.compile(r"((grand )?totals?|summe?|gesamt|mean|average|median|sd):?", re.I)


class Header(NamedTuple):
    names: list[str]
    first_data_row: int
    units: list[str]  # the cells of a row of units that stands between the two, if any


def clean_text(cell: Any) -> str:
    """A cell without padding, and with one spelling for each accented letter."""
    return unicodedata.normalize("NFC", label(cell)).strip("\0")


def find_header(rows: Sequence[Row]) -> Header | None:
    """The column names among a sheet's first rows, past titles, comments and group headings."""
    texts = [[clean_text(cell) for cell in row] for row in rows]
    filled = [index for index, row in enumerate(texts) if any(row)]
    plain = [index for index in filled if not texts[index][0].startswith(("#", "```"))] or filled
    if not plain:
        return None
    width = np.median([sum(map(bool, texts[index])) for index in plain])
    start = next(index for index in plain if sum(map(bool, texts[index])) > width / 2)
    following = [index for index in filled if index >= start]
    numbers = [sum(map(is_number, texts[i])) for i in following[: MOST_HEADER_ROWS + 1]]

    header = start
    if numbers[0] > max(numbers) / 2:
        # Either the names are numbers, or the real header starts with a # like a comment.
        above = start - 1
        if above in filled and _distinct(texts[above]) >= _distinct(texts[start]):
            header = above
    elif any(numbers):
        first_data = next(at for at, count in enumerate(numbers) if count > numbers[0])
        header = max(following[:first_data], key=lambda index: _distinct(texts[index]))

    below = [texts[index] for index in filled if index > header]
    if len(below) > 1 and _holds_units(below[0], below[1]):
        return Header(texts[header], filled[filled.index(header) + 1] + 1, below[0])
    return Header(texts[header], header + 1, [])


def _distinct(row: list[str]) -> int:
    return len(set(row) - {""})


def _holds_units(row: list[str], next_row: list[str]) -> bool:
    """A row without numbers that has words, or only dashes, where the next row has numbers."""
    above_numbers = {cell for cell, under in zip(row, next_row, strict=False) if is_number(under)}
    words = any(cell.lower() not in MISSING for cell in above_numbers)
    return not any(map(is_number, row)) and (words or set(row) <= {"", "-"})


def tidy(
    body: pd.DataFrame, header: Header, marks: set[str], separator: str | None = None
) -> pd.DataFrame:
    """Type and name the columns of `body`, which has no empty rows, and drop what is not data.

    `marks` are the decimal marks that the file is known to use.
    """
    names = [*header.names, *[""] * (body.shape[1] - len(header.names))]
    if set(header.units) - {"", "-"}:
        _warn(f"Left out the row of units below the header: {_quote(header.units)}.")
    texts = [position for position, kind in enumerate(body.dtypes) if kind.kind == "O"]
    if footer := _count_footer_rows(body):
        body = body.iloc[:-footer]
        # The empty cells of those rows had made their columns floats.
        floats = body.select_dtypes(float)
        body = body.astype(dict.fromkeys(floats.columns[_are_whole(floats.to_numpy())], np.int64))

    typed = {at: _type_column(body.iloc[:, at], names[at], marks, separator) for at in texts}
    table = pd.concat([body.drop(columns=texts), pd.DataFrame(typed)], axis=1).sort_index(axis=1)
    kept = [at for at, name in enumerate(names) if name or table[at].notna().any()]
    return table[kept].set_axis([names[at] or f"column {at + 1}" for at in kept], axis=1)


def _count_footer_rows(body: pd.DataFrame) -> int:
    """Totals and notes below the data, which must never be taken for patients."""
    for count in range(MOST_FOOTER_ROWS):
        above = body.iloc[: len(body) - count - 1]
        if len(above) < 2:
            return count
        cells = {
            position: text
            for position, cell in enumerate(body.iloc[len(above)].tolist())
            if not pd.isna(cell) and (text := clean_text(cell))
        }
        position, first = next(iter(cells.items()), (0, ""))
        is_note = len(cells) == 1 < body.shape[1] and re.search(r"^[#*`]|\s", first)
        labelled = SUMMARY_LABEL.fullmatch(first) and not (above[position] == first).any()
        if not (is_note or labelled or _sums_columns(cells, above)):
            return count
        if not first.startswith(("#", "`")):
            _warn(f"Left out a line below the table that is no patient: {_quote(cells.values())}.")
    return MOST_FOOTER_ROWS


def _sums_columns(cells: dict[int, str], above: pd.DataFrame) -> bool:
    def sums(position: int) -> bool:
        column = pd.to_numeric(above[position], errors="coerce")
        total = pd.to_numeric(cells[position], errors="coerce")
        return bool(np.isclose(column.sum(), total, rtol=1e-4) and column.max() < total)

    numbers = [position for position, text in cells.items() if is_number(text)]
    return len(numbers) > 1 and len(above) > 3 and all(map(sums, numbers))


def _type_column(column: pd.Series, name: str, marks: set[str], separator: str | None) -> Any:
    """Numbers if every cell is one; otherwise text, in which a stray "<0.1" stays visible."""
    codes, values = pd.factorize(column)
    texts = [clean_text(value) for value in values]
    present = [text.lower() not in MISSING for text in texts]
    found = pd.Series(values[present], dtype=object)
    if types.infer_dtype(found) in ("date", "datetime", "timedelta", "boolean"):
        return column.where(np.append(present, False)[codes]).infer_objects()

    # A cell that a workbook stores as a number is one, whatever its text cells look like.
    typed_in = [isinstance(value, str) for value in values]
    numerals = [t for t, typed in zip(texts, typed_in, strict=True) if typed and is_number(t)]
    if numerals and sum(map(is_number, texts)) >= sum(present) / 2:
        mark = choose_mark(numerals, name, marks, separator)
        texts = [respell(t, mark) if typed else t for t, typed in zip(texts, typed_in, strict=True)]
    cells = [text if keep else None for text, keep in zip(texts, present, strict=True)]
    try:
        numbers = np.array([*map(_as_number, cells), np.nan])[codes]
    except ValueError:
        return pd.Series(np.array([*cells, None], object)[codes]).infer_objects()
    return numbers.astype(np.int64) if _are_whole(numbers) else numbers


def _are_whole(numbers: Floats) -> Any:
    return ((np.abs(numbers) < 2**53) & (numbers == np.round(numbers))).all(axis=0)


def _as_number(text: str | None) -> float:
    # Python would read the codes 007 and 1_2 as numbers.
    if text is not None and re.search(r"^0\d+$|_", text):
        raise ValueError(text)
    return np.nan if text is None else float(text)


def _quote(cells: Any) -> str:
    return repr(", ".join(filter(None, cells))[:60])


def _warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)
