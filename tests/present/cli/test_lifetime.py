import pytest

import cutzoo as cz
from cutzoo.present.cli import main
from cutzoo.resources import resource_folder

LUNG = [str(resource_folder("datasets") / "lung.csv"), "--time", "time", "--event", "status"]
COMMAND = ["lifetime", *LUNG, "--event-value", "2"]


def test_one_family_is_fitted_and_saved(tmp_path, capsys):
    saved = tmp_path / "fit.nc"
    assert main([*COMMAND, "--adjust", "sex", "age", "--method", "mle", "--save", str(saved)]) == 0
    assert "Log likelihood -1147.054" in capsys.readouterr().out
    assert cz.load_fit(saved).log_likelihood == pytest.approx(-1147.054431)


def test_several_families_are_ranked(capsys):
    assert main([*COMMAND, "--family", "lognormal", "weibull", "--method", "mle"]) == 0
    text = capsys.readouterr().out
    assert text.index("2311.70") < text.index("2342.54")


def test_groups_are_compared_by_a_cox_model(capsys):
    assert main([*COMMAND, "--adjust", "age", "--groups", "sex"]) == 0
    assert "hazard ratio 0.599" in capsys.readouterr().out
    assert main([*COMMAND, "--groups", "sex", "--family", "ee"]) == 2
    assert "takes no --family" in capsys.readouterr().err
