"""A horizontal axis on which a skewed marker's patients are not crowded into one corner."""

import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from cutzoo.arrays import Floats
from cutzoo.present.plots import canvas

CROWDED_SHARE = 0.2  # of the range, holding three quarters of the patients
MOST_TICKS = 6
LABEL_WIDTH = 36


def marker_axis(ax: Axes, values: Floats, name: str) -> None:
    """Set the scale, the limits and the label: linear, or logarithmic away from 0."""
    low, high = values.min(), values.max()
    crowded = low >= 0 and np.quantile(values, 0.75) - low < CROWDED_SHARE * (high - low)
    ax.set_xlabel(
        canvas.plain(textwrap.fill(f"{name} (log scale)" if crowded else name, LABEL_WIDTH))
    )
    if crowded:
        start = np.quantile(values[values > 0], 0.05)
        ax.set_xscale("asinh", linear_width=start)
        decades = 10.0 ** np.arange(np.floor(np.log10(start)), np.log10(high) + 1)
        for steps in ([1, 2, 5], [1, 3], [1]):
            ticks = np.outer(decades, steps).ravel()
            ticks = ticks[(ticks >= max(low, start)) & (ticks <= high)]
            if len(ticks) <= MOST_TICKS:
                break
        ticks = ticks[:: -(-len(ticks) // MOST_TICKS) or 1]
        ax.set_xticks(np.append([0] if low == 0 else [], ticks))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        ax.xaxis.set_minor_locator(NullLocator())
    ax.set_xlim(low, high)


def even_points(ax: Axes, count: int) -> Floats:
    """Marker values that are evenly spaced on the page, from one limit to the other."""
    scale = ax.xaxis.get_transform()
    left, right = scale.transform(np.array(ax.get_xlim()))
    points = scale.inverted().transform(np.linspace(left, right, count))
    points[[0, -1]] = ax.get_xlim()
    return np.asarray(points)
