"""Where a cut can fall: the gaps between a marker's values, and their prior."""

from dataclasses import dataclass

import numpy as np

from cutzoo.arrays import Floats, Ints
from cutzoo.data.formula import Variable
from cutzoo.errors import DataError

FEWEST_ROWS = 5


@dataclass(frozen=True)
class Gaps:
    """Every cut in (lower, upper] makes the same groups. `prior` sums to 1.

    Cuts in one marker stay `fewest_rows` apart.
    """

    lower: Floats
    upper: Floats
    rows_below: Ints
    prior: Floats
    fewest_rows: int

    def __len__(self) -> int:
        return len(self.prior)

    def draw_inside(self, gaps: Ints, rng: np.random.Generator) -> Floats:
        """A uniform cut within each of the given gaps."""
        cuts = self.upper[gaps] - rng.random(gaps.shape) * (self.upper - self.lower)[gaps]
        # Between values that differ in the last digit, rounding could land on the lower one.
        return np.where(cuts > self.lower[gaps], cuts, self.upper[gaps])

    def containing(self, cuts: Floats) -> Ints:
        return np.searchsorted(self.upper, cuts)

    def prior_cdf(self, cuts: Floats) -> Floats:
        edges = np.append(self.lower[0], self.upper)
        return np.interp(cuts, edges, np.append(0, np.cumsum(self.prior)))

    def spaced(self, count: int) -> list[int]:
        """The lowest gaps that keep `count` cuts apart; fewer if there is no room."""
        chosen = [0]
        while len(chosen) < count:
            gap = np.searchsorted(self.rows_below, self.rows_below[chosen[-1]] + self.fewest_rows)
            if gap == len(self):
                break
            chosen.append(int(gap))
        return chosen


def candidate_gaps(marker: Floats, cut: Variable) -> Gaps:
    """Uniform over the marker's ranks with five rows in each group, or over `cut.between`."""
    values, counts = np.unique(marker, return_counts=True)
    if cut.between is None:
        rows_below = np.cumsum(counts)[:-1]
        keep = (rows_below >= FEWEST_ROWS) & (len(marker) - rows_below >= FEWEST_ROWS)
        weight = (counts[:-1] + counts[1:])[keep]
        ends = values[:-1][keep], values[1:][keep]
        gaps = Gaps(*ends, rows_below[keep], weight / weight.sum(), FEWEST_ROWS)
        if not len(gaps) or len(gaps.spaced(cut.n)) < cut.n:
            raise DataError(
                f"Column '{cut.column}' cannot be cut into {cut.n + 1} groups of at least "
                f"{FEWEST_ROWS} rows: its {len(marker):,} rows have {len(values):,} distinct "
                "values. Use it as a plain term, or ask for fewer cuts."
            )
        return gaps
    low, high = cut.between
    if high <= values[0] or low >= values[-1]:
        raise DataError(
            f"between=({low:g}, {high:g}) lies outside column '{cut.column}', which runs from "
            f"{values[0]:g} to {values[-1]:g}. Give the range in the column's own units."
        )
    edges = np.concatenate([[low], values[(values > low) & (values < high)], [high]])
    rows_below = np.searchsorted(np.sort(marker), edges[1:])
    return Gaps(edges[:-1], edges[1:], rows_below, np.diff(edges) / (high - low), 0)
