"""The cure model's penalties, and the search for a tuning parameter in each of its two parts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from cutzoo.arrays import Bools, Floats, Ints
from cutzoo.survival.cure.likelihood import CureModel
from cutzoo.survival.cure.solvers import BARRED, Solver, slopes, starting_point

PENALTIES = {"scad": "SCAD", "lasso": "LASSO", "adaptive": "adaptive LASSO"}
CRITERIA = {"ebic": "extended BIC", "bic": "BIC"}
SCAD_SHAPE = 3.7
MOST_REWEIGHTINGS = 10
GRID_POINTS = 25
WEAKEST_Z = 0.25  # a grid ends where a term with about this z value would enter
TIE = 0.1  # criteria this close are equal: SCAD gives one fit over a range of tunings
HOPELESS_TERMS = 25  # a path ends once it trails its best by the price of this many terms
SECOND_PART_PRICE = 3.84  # a test at 5%

Place = tuple[int, int]  # positions on the cure and the latency grid


def scad_slope(size: Floats, tuning: Floats) -> Floats:
    """The derivative of Fan and Li's penalty."""
    return np.clip((SCAD_SHAPE * tuning - size) / (SCAD_SHAPE - 1), 0, tuning)


@dataclass(frozen=True)
class PathPoint:
    tunings: tuple[float, float]
    parameters: Floats
    log_likelihood: float
    criterion: float
    converged: bool


class TuningSearch:
    """Fits on a grid of two tuning parameters, each made once and only when a path reaches it."""

    def __init__(
        self,
        model: CureModel,
        penalized: Bools,
        twins: Ints,
        penalty: str,
        criterion: str,
        solve: Solver,
    ) -> None:
        """`penalized` has an entry per parameter; `twins` pairs a term's two positions, by row."""
        self.model, self.penalty, self.solve = model, penalty, solve
        positions = np.arange(model.size)
        self.parts = [positions[part][penalized[part]] for part in (model.cure, model.latency)]
        # Chen and Chen's extension, at γ = 1/2, charges for the number of candidates.
        candidates = [max(len(part), 1) if criterion == "ebic" else 1 for part in self.parts]
        self.prices = np.log(model.n_rows) + np.log(candidates)
        # A latency term can pass for a cure term, by way of a long tail and next to no cure. At
        # the full price that wrong model wins, and a term that is in has already paid the search.
        self.twins = twins[penalized[twins].all(axis=1)]
        self.rebate = max(self.prices.mean() - SECOND_PART_PRICE, 0) * (criterion == "ebic")
        self.free = int((~penalized).sum())

        self.weights = np.full(model.size, float(model.n_rows))
        if penalty == "adaptive":
            unpenalized, _ = solve(model, starting_point(model), np.zeros(model.size))
            self.weights /= np.maximum(np.abs(unpenalized), 1e-8)
        self.empty, _ = solve(model, starting_point(model), np.where(penalized, BARRED, 0.0))
        entering = np.abs(slopes(model, self.empty)[0]) / self.weights
        weakest = WEAKEST_Z / (2 * np.sqrt(model.n_rows))
        if penalty == "adaptive":
            weakest = WEAKEST_Z**2 / model.n_rows
        # Twice the first entry, because a term pulls harder once the other part is fitted.
        self.grids = [
            np.geomspace(2 * entering[part].max(initial=weakest), weakest, GRID_POINTS)
            for part in self.parts
        ]
        self._fits: dict[Place, tuple[Floats, PathPoint]] = {}
        self._in_both: dict[bytes, tuple[Floats, bool]] = {}

    def run(self, advance: Callable[[int], object]) -> tuple[PathPoint, list[list[PathPoint]]]:
        """The chosen fit, and each part's path through it.

        Both parts are loosened together first, then each in turn until neither gains.
        """
        steps = range(GRID_POINTS)
        place = self._best(self._walk(((step, step) for step in steps), advance))
        paths: list[list[Place]] = [[], []]
        part, settled = 0, 0
        while settled < 2:
            line = [(step, place[1]) if part == 0 else (place[0], step) for step in steps]
            paths[part] = self._walk(line if len(self.parts[part]) else [place], advance, place)
            best = self._best(paths[part])
            gained = self._fits[best][1].criterion < self._fits[place][1].criterion - TIE
            place, settled = (best, 1) if gained else (place, settled + 1)
            part = 1 - part
        return self._fits[place][1], [[self._fits[each][1] for each in path] for path in paths]

    def _best(self, places: list[Place]) -> Place:
        """The middle one of those that tie, which is the safest from a change of model."""
        criteria = np.array([self._fits[place][1].criterion for place in places])
        tied = np.flatnonzero(criteria <= criteria.min() + TIE)
        return places[tied[len(tied) // 2]]

    def _walk(
        self, line: Iterable[Place], advance: Callable[[int], object], through: Place = (0, 0)
    ) -> list[Place]:
        visited, start, lowest = [], self.empty, np.inf
        for place in line:
            if place not in self._fits:
                self._fits[place] = self._fit(place, start)
                advance(1)
            start, point = self._fits[place]
            visited.append(place)
            lowest = min(lowest, point.criterion)
            if place >= through and point.criterion > lowest + HOPELESS_TERMS * self.prices.max():
                break
        return visited

    def _fit(self, place: Place, start: Floats) -> tuple[Floats, PathPoint]:
        """The LASSO, to start the next fit from, and the fit itself.

        SCAD has many maxima. Reweighting always from the LASSO picks one that does not depend on
        the route to this place.
        """
        tunings = (float(self.grids[0][place[0]]), float(self.grids[1][place[1]]))
        tuning = np.zeros(self.model.size)
        tuning[self.parts[0]], tuning[self.parts[1]] = tunings
        thresholds = self.weights * tuning
        lasso, converged = self.solve(self.model, start, thresholds)
        points = [self._reweighted(lasso, thresholds, converged, tunings, tuning)]
        entered = self.twins[lasso[self.twins].any(axis=1)]
        if self.penalty == "scad" and len(entered):
            # Once a shared term is in one part, the LASSO keeps it out of the other. So SCAD also
            # starts from the unpenalized fit that has the term in both.
            barred = np.where((lasso == 0) & (tuning > 0), BARRED, 0.0)
            barred[entered] = 0
            key = barred.tobytes()
            if key not in self._in_both:
                self._in_both[key] = self.solve(self.model, starting_point(self.model), barred)
            refit, converged = self._in_both[key]
            points.append(self._reweighted(refit, barred, converged, tunings, tuning))
        return lasso, min(points, key=lambda point: point.criterion)

    def _reweighted(
        self,
        parameters: Floats,
        thresholds: Floats,
        converged: bool,
        tunings: tuple[float, float],
        tuning: Floats,
    ) -> PathPoint:
        """From a fit under `thresholds` to SCAD's nearest maximum, and its criterion."""
        for _ in range(MOST_REWEIGHTINGS if self.penalty == "scad" else 0):
            previous, thresholds = thresholds, self.weights * scad_slope(np.abs(parameters), tuning)
            if np.allclose(thresholds, previous, rtol=1e-3):
                break
            parameters, converged = self.solve(self.model, parameters, thresholds)

        log_likelihood = self.model.log_likelihood(parameters)
        sizes = [np.count_nonzero(parameters[part]) for part in self.parts]
        criterion = self.prices @ sizes + self.free * np.log(self.model.n_rows) - 2 * log_likelihood
        criterion -= self.rebate * parameters[self.twins].all(axis=1).sum()
        return PathPoint(tunings, parameters, log_likelihood, float(criterion), converged)
