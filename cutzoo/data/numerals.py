"""Numbers as files spell them: with a decimal point or comma, and with grouped thousands."""

import re
from collections.abc import Iterable
from typing import Any

from cutzoo.errors import DataError

GROUPING = " '’\u00a0\u202f"


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands}{GROUPING}]\d{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


# By decimal mark: the numbers that can be written with it, and how to respell them for Python.
SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
RESPELLINGS = {
    ".": str.maketrans("−", "-", "," + GROUPING),
    ",": str.maketrans("−,", "-.", "." + GROUPING),
}


def marks_of(cell: str) -> set[str]:
    """The decimal marks under which a text is a number: both for 12 and for 1,234."""
    return {mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(cell)}


def is_number(cell: Any) -> bool:
    if isinstance(cell, str):
        return bool(marks_of(cell.strip()))
    return isinstance(cell, int | float) and cell == cell


def proven_marks(cells: Iterable[Any]) -> set[str]:
    """The decimal marks that some text can only be read with, such as the comma of 12,5."""
    readings = (marks_of(cell.strip()) for cell in set(cells) if isinstance(cell, str))
    return {mark for marks in readings if len(marks) == 1 for mark in marks}


def choose_mark(texts: list[str], name: str, elsewhere: set[str], separator: str | None) -> str:
    """The decimal mark of one column's numbers, given the marks proven `elsewhere` in the file."""
    for proven in (proven_marks(texts), elsewhere):
        if len(proven) == 1:
            return next(iter(proven))
    commas, points = ([text for text in texts if mark in text] for mark in ",.")
    # Whole numbers beside others with exactly three digits after a mark suggest thousands.
    suspect = len(commas) + len(points) < len(texts)
    if proven_marks(texts) or not (commas or (points and suspect)):
        return "."
    if not points and separator in (",", ";"):
        return "." if separator == "," else ","
    raise DataError(
        f"Column '{name}' has numbers such as {(commas or points)[0]}, whose mark may separate "
        'either thousands or decimals. Say which mark is the decimal one: decimal="." or '
        'decimal=",", or --decimal on the command line.'
    )


def respell(text: str, mark: str) -> str:
    """A number written with `mark` as Python writes it; any other text as it is."""
    return text.translate(RESPELLINGS[mark]) if SPELLINGS[mark].fullmatch(text) else text
