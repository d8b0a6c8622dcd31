"""The exponentiated and beta-generated families: EE, EW, BGE and BIW."""

import numpy as np
from scipy import special

from cutzoo.arrays import Floats
from cutzoo.survival.families.family import Family, Shapes, quietly
from cutzoo.survival.families.tails import (
    log1m_exp,
    log_beta_quantile,
    log_beta_tails,
    log_gumbel_cumulative,
    log_minus_log_gumbel_cumulative,
)


class ExponentiatedExponential(Family):
    """F = (1 - exp(-t / scale))^alpha."""

    name, title, code = "ee", "exponentiated exponential", 6
    shape_names = ("alpha",)

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        log_base = log_gumbel_cumulative(x)
        # Grouped so that a tiny alpha is not lost beside x far to the left.
        return np.log(shapes[0]) - np.exp(x) + (x - log_base) + shapes[0] * log_base

    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return log_gumbel_cumulative(np.log(shapes[0]) + log_minus_log_gumbel_cumulative(x))

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return shapes[0] * log_gumbel_cumulative(x)

    @quietly
    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return log_minus_log_gumbel_cumulative(np.log(-np.log(p) / shapes[0]))


EE = ExponentiatedExponential()


class ExponentiatedWeibull(Family):
    """F = (1 - exp(-(t / scale)^shape))^alpha."""

    name, title, code = "ew", "exponentiated Weibull", 7
    shape_names = ("shape", "alpha")

    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        return np.log(shapes[0]) + EE.log_density(shapes[0] * x, shapes[1:])

    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return EE.log_survival(shapes[0] * x, shapes[1:])

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return EE.log_cdf(shapes[0] * x, shapes[1:])

    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return EE.quantile(p, shapes[1:]) / shapes[0]


class BetaGenerated(Family):
    """F = I_G(a, b): the Beta(a, b) distribution function of a parent's, G.

    The shapes are the parent's one shape, then a and b.
    """

    def parent_tails(self, x: Floats, shape: Floats | float) -> tuple[Floats, Floats]:
        """log(G) and log(1 - G)."""
        raise NotImplementedError

    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return log_beta_tails(*self.parent_tails(x, shapes[0]), shapes[1], shapes[2])[1]

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return log_beta_tails(*self.parent_tails(x, shapes[0]), shapes[1], shapes[2])[0]

    @staticmethod
    @quietly
    def log_minus_log_parent(p: Floats | float, shapes: Shapes) -> Floats:
        """log(-log(G)) at the quantile p, from whichever of G and 1 - G is smaller."""
        _, a, b = shapes
        log_g, log_1mg = log_beta_quantile(p, a, b), log_beta_quantile(1 - p, b, a)
        from_upper = np.where(log_1mg < -40, log_1mg, np.log(-log1m_exp(log_1mg)))
        return np.where(log_g < log_1mg, np.log(-log_g), from_upper)


class BetaGeneralizedExponential(BetaGenerated):
    """G = (1 - exp(-t / scale))^alpha."""

    name, title, code = "bge", "beta generalized exponential", 8
    shape_names = ("alpha", "a", "b")

    def parent_tails(self, x: Floats, shape: Floats | float) -> tuple[Floats, Floats]:
        return EE.log_cdf(x, (shape,)), EE.log_survival(x, (shape,))

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        alpha, a, b = shapes
        log_1mg = EE.log_survival(x, (alpha,))
        return (
            (EE.log_density(x, (a * alpha,)) - log_1mg)
            + b * log_1mg
            - (np.log(a) + special.betaln(a, b))
        )

    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return log_minus_log_gumbel_cumulative(
            self.log_minus_log_parent(p, shapes) - np.log(shapes[0])
        )


class BetaInverseWeibull(BetaGenerated):
    """G = exp(-(scale / t)^shape)."""

    name, title, code = "biw", "beta inverse Weibull", 9
    shape_names = ("shape", "a", "b")

    @quietly
    def parent_tails(self, x: Floats, shape: Floats | float) -> tuple[Floats, Floats]:
        return -np.exp(-shape * x), log_gumbel_cumulative(-shape * x)

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        shape, a, b = shapes
        log_g, log_1mg = self.parent_tails(x, shape)
        constant = np.log(shape) - special.betaln(a, b)
        return constant - (shape * x + log_1mg) + a * log_g + b * log_1mg

    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return -self.log_minus_log_parent(p, shapes) / shapes[0]

    def tail_index(self, shapes: Shapes) -> Floats | float:
        return shapes[0] * shapes[2]
