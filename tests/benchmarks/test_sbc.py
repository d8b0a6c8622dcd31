import pytest

from benchmarks.studies import sbc


def normal_mean(shift, width):
    """Prior N(0, 1) and one N(mean, 1) observation y: the posterior is N(y / 2, 1 / 2)."""

    def replicate(index, rng):
        truth = rng.normal()
        observed = rng.normal(truth)
        return {"mean": (truth, rng.normal(observed / 2 + shift, width * 0.5**0.5, 400))}

    return replicate


@pytest.mark.parametrize(
    ("shift", "width", "expected"), [(0, 1, True), (0.25, 1, False), (0, 0.7, False)]
)
def test_only_the_exact_posterior_passes(shift, width, expected):
    ranks = sbc.simulate_ranks(normal_mean(shift, width), 400, seed=1)
    assert sbc.passes(sbc.uniformity(ranks)) is expected
