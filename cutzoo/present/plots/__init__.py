"""Figures of results.

A result names a module of this package in its `plots` attribute. That module has
``PLOTS = {kind: function(result, ax=None, **options)}``: the first kind is the default, and the
first line of each docstring is the caption in a report. It may also have `kinds_for(result)`, the
kinds that apply to one result, in order.
"""

from collections.abc import Callable
from importlib import import_module
from inspect import getdoc
from typing import Any, NamedTuple

from matplotlib.figure import Figure

from cutzoo.errors import DataError
from cutzoo.present.plots.canvas import DetachedFigure


class CaptionedFigure(NamedTuple):
    kind: str
    caption: str
    figure: Figure


def draw(result: Any, kind: str | None = None, ax: Any = None, **options: Any) -> Any:
    """Draw one kind of plot of a result, into `ax` or a new pyplot figure; return the axes."""
    return _choose(result, kind)[1](result, ax=ax, **options)


def figure(result: Any, kind: str | None = None, **options: Any) -> CaptionedFigure:
    """One plot of a result on a figure that pyplot, and so a notebook, never shows."""
    kind, plot = _choose(result, kind)
    return captioned(plot, result, **options)._replace(kind=kind)


def captioned(plot: Callable[..., Any], *arguments: Any, **options: Any) -> CaptionedFigure:
    """Call a plot function on such a figure. Its docstring's first line is the caption."""
    canvas = DetachedFigure()
    plot(*arguments, ax=canvas.add_subplot(), **options)
    return CaptionedFigure("", (getdoc(plot) or "").partition("\n")[0], canvas)


def figures(result: Any) -> list[CaptionedFigure]:
    """Every plot that applies to a result."""
    return [figure(result, kind) for kind in _plots(result)]


def _plots(result: Any) -> dict[str, Callable[..., Any]]:
    module = import_module(f"{__name__}.{result.plots}")
    kinds = module.kinds_for(result) if hasattr(module, "kinds_for") else module.PLOTS
    return {kind: module.PLOTS[kind] for kind in kinds}


def _choose(result: Any, kind: str | None) -> tuple[str, Callable[..., Any]]:
    plots = _plots(result)
    kind = next(iter(plots)) if kind is None else kind
    if kind not in plots:
        choices = ", ".join(map(repr, plots))
        raise DataError(f"This result has no plot of kind {kind!r}. Choose from {choices}.")
    return kind, plots[kind]
