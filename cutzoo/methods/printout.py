"""One description of a result, from which its text, its HTML and its exports are made."""

import math
import textwrap
from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd

WIDTH = 100


@dataclass(frozen=True)
class Table:
    """`name` is the table's file name when exported, and `frame` is unrounded."""

    name: str
    caption: str
    frame: pd.DataFrame

    def rounded(self) -> pd.DataFrame:
        cells = self.frame.astype(object).map(format_cell)
        return cells.rename_axis(columns=None)


@dataclass(frozen=True)
class Printout:
    """`alerts` come before all else; `blocks` are paragraphs and tables, in order."""

    title: str
    alerts: tuple[str, ...]
    blocks: tuple[str | Table, ...]

    @property
    def tables(self) -> list[Table]:
        return [block for block in self.blocks if isinstance(block, Table)]

    def to_text(self) -> str:
        parts = [*(_wrap(f"WARNING: {alert}") for alert in self.alerts), _wrap(self.title)]
        for block in self.blocks:
            if isinstance(block, str):
                parts.append(_wrap(block))
            elif len(block.frame):
                rows = block.rounded().rename_axis(index=[None] * block.frame.index.nlevels)
                parts.append(f"{_wrap(block.caption)}\n{textwrap.indent(rows.to_string(), '  ')}")
        return "\n\n".join(parts)

    def to_html(self) -> str:
        style = "border-left: 4px solid #c0392b; padding: 4px 10px"
        parts = [f'<p style="{style}"><b>Warning:</b> {escape(alert)}</p>' for alert in self.alerts]
        parts.append(f"<h4>{escape(self.title)}</h4>")
        for block in self.blocks:
            if isinstance(block, str):
                parts.append(f"<p>{escape(block)}</p>")
            elif len(block.frame):
                with pd.option_context("display.max_colwidth", None):
                    table = block.rounded().to_html(border=0)
                parts.append(f"<p><b>{escape(block.caption)}</b></p>{table}")
        # These classes keep a notebook from reading a $ in a name as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _wrap(text: str) -> str:
    lines = text.splitlines()
    return "\n".join(textwrap.fill(line, WIDTH, break_on_hyphens=False) for line in lines)


def format_cell(value: Any) -> str:
    """Three significant digits, but never fewer than a number's whole part."""
    if not isinstance(value, float | np.floating):
        return "" if value is None or value is pd.NA else str(value)
    value = float(value)
    if math.isnan(value):
        return ""
    if 100 <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value:#.3g}".removesuffix(".") if value else "0"


def format_p(p_value: float) -> str:
    return f"p = {p_value:.2g}"
