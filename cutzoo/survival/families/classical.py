"""The exponential, Weibull, log-normal, log-logistic and gamma families."""

import numpy as np
from scipy import special

from cutzoo.arrays import Floats
from cutzoo.survival.families.family import Family, Shapes, quietly
from cutzoo.survival.families.tails import log_gamma_tails, log_gumbel_cumulative


class Exponential(Family):
    """S = exp(-t / scale)."""

    name, title, code = "exponential", "exponential", 1
    shape_names = ()

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        return x - np.exp(x)

    @quietly
    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return -np.exp(x)

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return log_gumbel_cumulative(x)

    def log_hazard(self, x: Floats, shapes: Shapes) -> Floats:
        return np.array(x, dtype=float)

    @quietly
    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return np.log(-np.log1p(-p))


class Weibull(Family):
    """S = exp(-(t / scale)^shape)."""

    name, title, code = "weibull", "Weibull", 2
    shape_names = ("shape",)

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        w = shapes[0] * x
        return np.log(shapes[0]) + w - np.exp(w)

    @quietly
    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return -np.exp(shapes[0] * x)

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return log_gumbel_cumulative(shapes[0] * x)

    def log_hazard(self, x: Floats, shapes: Shapes) -> Floats:
        return np.log(shapes[0]) + shapes[0] * x

    @quietly
    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return np.log(-np.log1p(-p)) / shapes[0]


class LogNormal(Family):
    """log(t / scale) is normal with standard deviation sigma."""

    name, title, code = "lognormal", "log-normal", 3
    shape_names = ("sigma",)

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        return -0.5 * (x / shapes[0]) ** 2 - np.log(shapes[0] * np.sqrt(2 * np.pi))

    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return special.log_ndtr(-x / shapes[0])

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return special.log_ndtr(x / shapes[0])

    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return special.ndtri(p) * shapes[0]


class LogLogistic(Family):
    """S = 1 / (1 + (t / scale)^shape)."""

    name, title, code = "loglogistic", "log-logistic", 4
    shape_names = ("shape",)

    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        distance = np.abs(shapes[0] * x)
        return np.log(shapes[0]) - distance - 2 * np.log1p(np.exp(-distance))

    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return self.log_cdf(-x, shapes)

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        w = shapes[0] * x
        return np.minimum(w, 0) - np.log1p(np.exp(-np.abs(w)))

    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        return special.logit(p) / shapes[0]

    def tail_index(self, shapes: Shapes) -> Floats | float:
        return shapes[0]


class Gamma(Family):
    """t / scale is gamma with the given shape and unit scale."""

    name, title, code = "gamma", "gamma", 5
    shape_names = ("shape",)

    @quietly
    def log_density(self, x: Floats, shapes: Shapes) -> Floats:
        return shapes[0] * x - np.exp(x) - special.gammaln(shapes[0])

    def log_survival(self, x: Floats, shapes: Shapes) -> Floats:
        return log_gamma_tails(x, shapes[0])[1]

    def log_cdf(self, x: Floats, shapes: Shapes) -> Floats:
        return log_gamma_tails(x, shapes[0])[0]

    @quietly
    def quantile(self, p: Floats | float, shapes: Shapes) -> Floats:
        shape = shapes[0]
        leading_term = (np.log(p) + special.gammaln(shape + 1)) / shape
        return np.where(leading_term < -100, leading_term, np.log(special.gammaincinv(shape, p)))
