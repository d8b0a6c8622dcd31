"""Sections in, HTML out. The template escapes every text."""

import base64
import io
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from cutzoo.methods.printout import Printout, Table
from cutzoo.present.plots import CaptionedFigure

Block = str | Table | CaptionedFigure

MOST_ROWS_SHOWN = 60
MOST_COLUMNS_ACROSS = 8
# Figures are pixels, because a vector drawing would hold each patient's time and marker value.
FIGURE_DPI = 170


class Section(NamedTuple):
    """`remark` has the REMARK items served; `headline` and its `alerts` head the whole page."""

    title: str
    blocks: Sequence[Block]
    alerts: Sequence[str] = ()
    remark: str = ""
    headline: str = ""


def render(printout: Printout, sections: Sequence[Section]) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    heading, _, subject = printout.title.partition(": ")
    return environment.get_template("page.html").render(
        heading=heading,
        subject=subject,
        alerts=printout.alerts,
        sections=[section for section in sections if section.blocks],
        lay_out=_lay_out,
    )


def _lay_out(block: Block) -> dict[str, Any]:
    if isinstance(block, str):
        return {"kind": "text", "lines": block.splitlines()}
    if isinstance(block, Table):
        shown = type(block)(block.name, block.caption, block.frame.iloc[:MOST_ROWS_SHOWN])
        return {
            "kind": "table" if len(block.frame) else "nothing",
            "caption": block.caption,
            "parts": list(_parts(shown)),
            "more": len(block.frame) - len(shown.frame),
        }
    picture = io.BytesIO()
    block.figure.savefig(picture, format="png", dpi=FIGURE_DPI, metadata={"Software": None})
    encoded = base64.b64encode(picture.getvalue()).decode()
    return {"kind": "figure", "caption": block.caption, "png": encoded}


def _parts(table: Table) -> Iterator[dict[str, Any]]:
    """A wide table as several narrow ones with the same rows, so that it fits a printed page."""
    cells = table.rounded()
    labels = [label if isinstance(label, tuple) else (label,) for label in cells.index]
    # Sentences read from the left; numbers line up on the right.
    is_prose = [
        pd.api.types.infer_dtype(column) == "string" and column.str.match(r"[-<\d]|$").mean() < 0.5
        for _, column in table.frame.items()
    ]
    width = cells.shape[1]
    across = -(-width // -(-width // MOST_COLUMNS_ACROSS))
    for start in range(0, width, across):
        columns = slice(start, start + across)
        yield {
            "corner": [name or "" for name in cells.index.names],
            "columns": list(cells.columns[columns]),
            "is_prose": is_prose[columns],
            "rows": list(zip(labels, cells.iloc[:, columns].to_numpy().tolist(), strict=True)),
        }
