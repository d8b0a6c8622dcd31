"""What every lifetime family provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from cutzoo.arrays import Floats

Shapes = Sequence[Floats | float]

# Overflow and log(0) give the right limits in the far tails, so they need no warning.
quietly = np.errstate(all="ignore")


class Family(ABC):
    """A distribution of standardised log time, ``x = log(time) - log(scale)``.

    ``shapes`` holds one value or array for each of ``shape_names``; they broadcast against ``x``.
    """

    name: str
    title: str
    code: int
    shape_names: tuple[str, ...]

    @abstractmethod
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        """Log density of ``x``. Subtract log(time) for the density of the time itself."""

    @abstractmethod
    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        """Log probability of a value above ``x``."""

    @abstractmethod
    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        """Log probability of a value at or below ``x``."""

    @abstractmethod
    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        """The ``x`` that has probability ``p`` below it."""

    @quietly
    def log_hazard(self, x: Floats, shapes: Shapes) -> Floats:
        """Log hazard of ``x``. Subtract log(time) for the hazard per unit of time."""
        return self.log_density(x, shapes) - self.log_survival(x, shapes)

    def tail_index(self, shapes: Shapes) -> Floats | float:
        """Moments of the time exist for orders below this, and for no others."""
        return np.inf
