"""What all figures share. Style is set on each Axes, never in Matplotlib's global settings."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import ScaledTranslation, Transform

from cutzoo.arrays import Floats
from cutzoo.errors import DataError
from cutzoo.fitting.estimates import LOWER, UPPER

# Okabe and Ito's palette, which colour-blind readers can tell apart, without its yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("solid", (0, (5, 1.5)), (0, (1, 1)), (0, (5, 1.5, 1, 1.5)))
INK = "#222222"
MUTED = "#808080"
BAND_OPACITY = 0.16
Plots = dict[str, Callable[..., Any] | None]  # by kind; None if it does not apply to a result
WIDTH = 7.0  # inches: two columns of a journal


class DetachedFigure(Figure):
    """A figure for a file or a report: unknown to pyplot, and resized to suit its panels."""

    def __init__(self) -> None:
        super().__init__(layout="constrained")


def plain(text: object) -> str:
    """Text from the user's data, with dollar signs kept from starting Matplotlib's mathematics."""
    return str(text).replace("$", r"\$")


def line_style(index: int) -> dict[str, Any]:
    """Colour and dashes of the `index`-th curve, so that curves differ in grey print too."""
    return {"color": COLOURS[index % len(COLOURS)], "linestyle": DASHES[index % len(DASHES)]}


def panel(ax: Axes | None = None, *, height: float = 4.2) -> Axes:
    """The caller's Axes, or a new one `height` inches high."""
    return panels(ax, 1, height=height)[0]


def panels(
    ax: Axes | Sequence[Axes] | None,
    count: int,
    *,
    columns: int | None = None,
    height: float | None = None,
) -> list[Axes]:
    """`count` Axes in the house style, row by row.

    Parameters
    ----------
    ax
        None for a new figure; one Axes, whose place is divided if need be; or `count` of them.
    columns, height
        Panels per row, and the inches per row of a figure that is ours to size.
    """
    columns = min(count, columns or (2 if count <= 4 else 3))
    rows = math.ceil(count / columns)
    size = (WIDTH, rows * (height or {1: 4.2, 2: 3.0}.get(columns, 2.2)))
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    if not isinstance(ax, Axes):
        axes = list(np.ravel(np.asarray(ax, dtype=object)))
        if len(axes) != count:
            raise DataError(f"This plot has {count} panels: give one Axes or {count} of them.")
    else:
        if isinstance(ax.figure, DetachedFigure) and len(ax.figure.axes) == 1:
            ax.figure.set_size_inches(size)
        axes = [ax] if count == 1 else _divide(ax, rows, columns, count)
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
        each.tick_params(labelsize=9)
    return axes


def _divide(ax: Axes, rows: int, columns: int, count: int) -> list[Axes]:
    figure, place = ax.figure, ax.get_subplotspec()
    if place is None:
        raise DataError(f"This plot has {count} panels: give a subplot or {count} Axes.")
    grid = place.subgridspec(rows, columns)
    ax.set_subplotspec(grid[0])
    return [ax, *(figure.add_subplot(grid[index]) for index in range(1, count))]


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]] | None = None, **options: Any) -> None:
    """A frameless legend of the labelled artists, or of (artist, user's text) pairs."""
    if entries is not None:
        options |= {
            "handles": [artist for artist, _ in entries],
            # Matplotlib hides a label that starts with an underscore.
            "labels": [plain(f" {text}" if text[:1] == "_" else text) for _, text in entries],
        }
    ax.legend(**{"frameon": False, "fontsize": 9, "loc": "best", **options})


def legend_above(
    ax: Axes, entries: Sequence[tuple[Artist, str]] | None = None, title: str = ""
) -> None:
    """A legend over the frame, where it can hide no data, and any `title` over that."""
    if entries is None:
        handles, texts = ax.get_legend_handles_labels()
        options: dict[str, Any] = {"handles": handles}
    else:
        texts, options = [text for _, text in entries], {}
    width = 72 * ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi
    widest = 5.2 * max(map(len, texts)) + 36  # points, with the handle
    rows = math.ceil(len(texts) / max(1, width // widest))
    options |= {"ncols": math.ceil(len(texts) / rows), "columnspacing": 1.2, "borderaxespad": 0.1}
    legend(ax, entries, loc="lower left", bbox_to_anchor=(0, 1), **options)
    depth = 8 + 13.5 * rows
    ax.set_title(plain(title), loc="left", fontsize=9, pad=depth, linespacing=1.4)
    make_room(ax, above=depth + 14 * len(title.splitlines()))


def shifted(ax: Axes, right: float, up: float) -> Transform:
    """A shift by so many points, to be added to a transform."""
    return ScaledTranslation(right / 72, up / 72, ax.figure.dpi_scale_trans)


def make_room(ax: Axes, *, left: float = 0, below: float = 0, above: float = 0) -> None:
    """Keep so many points free around the frame, in a figure whose layout will not."""
    root, place = ax.figure.figure, ax.get_subplotspec()
    if root.get_layout_engine() is not None or place is None:
        return
    width, height = np.multiply(ax.figure.bbox.size, 72 / root.dpi)
    box, cell = ax.get_position(), place.get_position(ax.figure)  # type: ignore[arg-type]
    # The figure's own margins are free already; between subplots only ticks have room.
    x0 = max(box.x0, left / width + (0 if place.is_first_col() else cell.x0 - 20 / width))
    y0 = max(box.y0, below / height + (0 if place.is_last_row() else cell.y0 - 20 / height))
    y1 = min(box.y1, (1 if place.is_first_row() else cell.y1) - above / height)
    if x0 < box.x1 and y0 < y1:
        ax.set_position((x0, y0, box.x1 - x0, y1 - y0))
        ax.set_in_layout(True)  # so that a later tight_layout still moves it


def band(ax: Axes, x: Floats, draws: Floats, **style: Any) -> Artist:
    """The median of `draws` (draws by points) along `x`, in its 95% band; or one bare curve."""
    lower, median, upper = np.quantile(np.atleast_2d(draws), [LOWER, 0.5, UPPER], axis=0)
    (line,) = ax.plot(x, median, **{"color": COLOURS[0], "linewidth": 1.8, **style})
    shade(ax, x, lower, upper, line.get_color())
    return line


def shade(ax: Axes, x: Any, lower: Any, upper: Any, colour: Any) -> None:
    ax.fill_between(x, lower, upper, color=colour, alpha=BAND_OPACITY, linewidth=0)


def ratio_ticks(axis: Axis) -> None:
    """Label a logarithmic axis, once its limits are set, with plain numbers: 0.5, 1, 2."""
    low, high = sorted(axis.get_view_interval())
    if high / low < 4:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
