"""Lifetime distributions on standardised log time, ``x = log(time) - log(scale)``.

Each family has a twin in ``stan/functions``, selected there by its ``code``.
"""

from cutzoo.survival.families.censoring import row_log_likelihood, sort_by_censoring
from cutzoo.survival.families.classical import Exponential, Gamma, LogLogistic, LogNormal, Weibull
from cutzoo.survival.families.family import Family, Shapes
from cutzoo.survival.families.generalized import (
    BetaGeneralizedExponential,
    BetaInverseWeibull,
    ExponentiatedExponential,
    ExponentiatedWeibull,
)

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Exponential(),
        Weibull(),
        LogNormal(),
        LogLogistic(),
        Gamma(),
        ExponentiatedExponential(),
        ExponentiatedWeibull(),
        BetaGeneralizedExponential(),
        BetaInverseWeibull(),
    )
}

__all__ = ["FAMILIES", "Family", "Shapes", "row_log_likelihood", "sort_by_censoring"]
