import pytest

import cutzoo as cz
from cutzoo.present.cli import main

DATA = cz.simulate_cure(250, p=3, r=0, seed=1).rename(columns={"z1": "HLA-A"})


@pytest.fixture
def cure(tmp_path):
    DATA.to_csv(tmp_path / "cohort.csv", index=False)
    start = ["cure", str(tmp_path / "cohort.csv"), "--left", "left", "--right", "right"]
    return lambda flags: main([*start, *flags.split()])


def test_a_penalty_gives_what_select_cure_does(cure, capsys):
    assert cure("--adjust x1 x2 x3 --cure HLA-A z3 --penalty scad --r 0.5") == 0
    expected = cz.select_cure("Interval(left, right) ~ x1+x2+x3", DATA, cure="`HLA-A`+z3", r=0.5)
    assert capsys.readouterr().out.strip() == repr(expected)


def test_the_posterior_takes_a_cut_and_a_prior_for_r(cure, tmp_path):
    flags = "--adjust x1 --cure-cut HLA-A --between -1 1 --r-prior 1 2 --chains 1 --draws 50"
    assert cure(f"{flags} --seed 1 --save {tmp_path / 'fit.nc'}") == 0
    fit = cz.load_fit(tmp_path / "fit.nc")
    assert fit.priors == {"r": cz.Gamma(1, 2)}
    assert fit.cutpoints().loc["HLA-A"].between(-1, 1).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--penalty scad --shrinkage none", "--shrinkage cannot go with --penalty"),
        ("--algorithm em", "--algorithm needs --penalty"),
        ("--r odds", "--r takes a number"),
        ("--between 0 1", "--between needs"),
        ("--entry x1", "does not support delayed entry"),
    ],
)
def test_flags_that_would_be_ignored_are_refused(cure, capsys, flags, message):
    assert cure(flags) == 2
    assert message in capsys.readouterr().err
