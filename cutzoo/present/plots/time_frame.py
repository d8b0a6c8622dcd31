"""The axes of a plot of survival or incidence, as the user's options set them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cutzoo.data.outcome import Outcome
from cutzoo.errors import DataError
from cutzoo.present.plots import canvas


class _TimeTicks(MaxNLocator):
    """Round times, none of them in the margin before the curves start."""

    def __init__(self, start: float) -> None:
        super().__init__(7, steps=[1, 2, 2.5, 5, 10])
        self.start = start

    def __call__(self) -> Any:
        low, high = sorted(self.axis.get_view_interval())  # type: ignore[union-attr]
        ticks = np.asarray(self.tick_values(max(low, self.start), high))
        return ticks[(ticks >= max(low, self.start)) & (ticks <= high + 1e-9 * (high - low))]


@dataclass(frozen=True)
class TimeFrame:
    """`cumulative` curves rise from 0, as they must where events compete."""

    time_label: str = "Time"
    xlim: Sequence[float] | None = None
    ylim: Sequence[float] | None = None
    xticks: Sequence[float] | None = None
    cumulative: bool | None = None

    def __post_init__(self) -> None:
        for name, limits in (("xlim", self.xlim), ("ylim", self.ylim)):
            if limits is not None and _count_rising(limits) != 2:
                raise DataError(f"{name}= takes two numbers, the lower first; not {limits!r}.")
        if self.xticks is not None and not _count_rising(self.xticks):
            raise DataError(f"xticks= takes times in rising order, not {self.xticks!r}.")

    def rises(self, outcome: Outcome) -> bool:
        if outcome.has_competing and self.cumulative not in (None, True):
            raise DataError(
                "With competing events the curves are cumulative incidences, and one less such a "
                "curve is not survival. Leave out cumulative=."
            )
        return outcome.has_competing or bool(self.cumulative)

    def apply(self, ax: Axes, outcome: Outcome, start: float) -> None:
        """Call it once the curves are drawn, since a rising axis is fitted to them."""
        span, rises = outcome.last_seen.max() - start, self.rises(outcome)
        ax.xaxis.set_major_locator(_TimeTicks(start))
        if self.xticks is not None:
            ax.set_xticks(self.xticks)
        whole = start - 0.04 * span, start + 1.03 * span
        ax.set_xlim(*(whole if self.xlim is None else self.xlim))
        fitted = 0, min(1.03, 1.25 * _highest(ax)) if rises else 1.03
        ax.set_ylim(*(fitted if self.ylim is None else self.ylim))
        ax.set_xlabel(canvas.plain(self.time_label))
        measure = "Cumulative incidence" if rises else "Survival"
        ax.set_ylabel(f"{measure}, given no event by time {start:g}" if start > 0 else measure)


def _count_rising(numbers: Any) -> int:
    """0 unless they are finite numbers in rising order."""
    try:
        values = np.asarray(numbers, float)
    except (TypeError, ValueError):
        return 0
    is_sound = values.ndim == 1 and np.isfinite(values).all() and (np.diff(values) > 0).all()
    return len(values) if is_sound else 0


def _highest(ax: Axes) -> float:
    """Of the curves, up to the end of the time axis; 1 if none has risen by then."""
    points = np.vstack([line.get_xydata() for line in ax.lines])
    return float(np.nanmax(points[points[:, 0] <= ax.get_xlim()[1], 1], initial=0)) or 1.0
