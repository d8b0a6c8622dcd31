"""From the five models' predictive scores to one word."""

from collections.abc import Mapping

MARGIN = 2.0  # in elpd_loo: being merely best calls a weak slope a step far too often
LINES = ("linear", "log", "rank")
LARGEST_NEGLIGIBLE_RATIO = 2.0


def best_line(elpd: Mapping[str, float]) -> str:
    return max((name for name in LINES if name in elpd), key=lambda name: elpd[name])


def decide(elpd: Mapping[str, float], largest_plausible_ratio: float) -> str:
    """A shape wins by `MARGIN` over each rival that is not a special case of it.

    `largest_plausible_ratio` is the strongest effect, between the marker's quartiles, that the
    data allow. Finding nothing in data that could hide a large effect is not a "none".
    """
    none, line, smooth, step = elpd["none"], elpd[best_line(elpd)], elpd["smooth"], elpd["step"]
    gradual = max(line, smooth)
    if max(gradual, step) - none < MARGIN:
        return "none" if largest_plausible_ratio < LARGEST_NEGLIGIBLE_RATIO else "undecided"
    if step - max(gradual, none) >= MARGIN:
        return "step"
    if gradual - step < MARGIN:
        return "undecided"
    return "smooth" if smooth - line >= MARGIN else "linear"
