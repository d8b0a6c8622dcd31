"""The families written straight from their definitions, in high-precision arithmetic."""

import mpmath as mp

# Shapes from ordinary to those that maximum likelihood reaches on real data.
SHAPES = {
    "exponential": [()],
    "weibull": [(0.3,), (4.0,)],
    "lognormal": [(0.2,), (2.5,)],
    "loglogistic": [(0.4,), (6.0,)],
    "gamma": [(0.02,), (1.0,), (2.7,), (300.0,)],
    "ee": [(1e-3,), (0.6,), (5.3,), (2e4,), (1e20,)],
    "ew": [(0.4, 12.0), (1.3, 0.8), (9.0, 0.05)],
    "bge": [(1.5, 0.7, 2.2), (0.2, 9.0, 0.1), (30.0, 0.05, 40.0), (22026.0, 4.54e-5, 22026.0)],
    "biw": [(1.2, 2.0, 0.6), (0.2, 50.0, 300.0), (5.0, 0.03, 0.05), (0.1, 0.4, 2e4)],
}
X = [-900.0, -120.0, -30.0, -14.0, -3.0, -0.7, 0.0, 0.4, 1.1, 2.5, 4.0, 5.7, 7.0, 25.0, 130.0]


def _log1m_exp(value):
    return mp.log(-mp.expm1(value)) if value > -1 else mp.log1p(-mp.exp(value))


def _beta_generated(log_g, log_parent_density, a, b):
    log_1mg = _log1m_exp(log_g)
    log_beta = mp.log(mp.beta(a, b))
    log_kernel = a * log_g + b * log_1mg - log_beta

    def tail(log_x, p, q):
        # DLMF 8.17.8: every term of this series is positive.
        series = mp.hyp2f1(p + q, 1, p + 1, mp.exp(log_x), maxterms=10**6)
        return log_kernel + mp.log(series / p)

    log_density = log_kernel - log_g - log_1mg + log_parent_density
    if mp.exp(log_g) < (a + 1) / (a + b + 2):
        return log_density, tail(log_g, a, b), _log1m_exp(tail(log_g, a, b))
    return log_density, _log1m_exp(tail(log_1mg, b, a)), tail(log_1mg, b, a)


def _exponentiated(x, shape, alpha):
    z = mp.exp(shape * x)
    log_base = _log1m_exp(-z)
    log_density = mp.log(alpha * shape * z) - z + (alpha - 1) * log_base
    return log_density, alpha * log_base, _log1m_exp(alpha * log_base)


@mp.workdps(50)
def exact_logs(name, x, shapes):
    """Log density, log CDF and log survival of standardised log time x."""
    x, shapes = mp.mpf(x), [mp.mpf(shape) for shape in shapes]
    if name in ("exponential", "weibull"):
        return _exponentiated(x, shapes[0] if shapes else 1, 1)
    if name == "ee":
        return _exponentiated(x, 1, *shapes)
    if name == "ew":
        return _exponentiated(x, *shapes)
    if name == "bge":
        log_density, log_g, _ = _exponentiated(x, 1, shapes[0])
        return _beta_generated(log_g, log_density, *shapes[1:])
    if name == "biw":
        y = mp.exp(-shapes[0] * x)
        return _beta_generated(-y, mp.log(shapes[0] * y) - y, *shapes[1:])
    (shape,) = shapes
    if name == "lognormal":
        return tuple(map(mp.log, (mp.npdf(x, 0, shape), mp.ncdf(x / shape), mp.ncdf(-x / shape))))
    if name == "loglogistic":
        z = mp.exp(shape * x)
        return mp.log(shape * z / (1 + z) ** 2), -mp.log1p(1 / z), -mp.log1p(z)
    z = mp.exp(x)
    log_density = shape * x - z - mp.loggamma(shape)
    if z < shape:
        log_cdf = mp.log(mp.gammainc(shape, 0, z, regularized=True))
        return log_density, log_cdf, _log1m_exp(log_cdf)
    log_survival = mp.log(mp.gammainc(shape, z, mp.inf, regularized=True))
    return log_density, _log1m_exp(log_survival), log_survival


def representable_points(name, shapes):
    """The points of X at which all three logs fit in a double."""
    if name in ("weibull", "ew"):
        return [x for x in X if shapes[0] * x < 250]
    if name == "biw":
        return [x for x in X if -shapes[0] * x < 250]
    return X
