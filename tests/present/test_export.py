"""Exports hold the result's unrounded numbers, keep text as text, and never damage a file."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cutzoo as cz
from cutzoo.present.cli import main

GBCS = cz.load_dataset("gbcs")
NAME = "=Âge+1"


@pytest.fixture(scope="module")
def fit():
    data = GBCS.rename(columns={"nodes": NAME})
    return cz.optimal_partition(f"Surv(time, event) ~ cut(`{NAME}`) + age", data, seed=1)


@pytest.fixture(scope="module")
def unbounded():
    data = GBCS.assign(event=GBCS.event * GBCS.hormone)
    return cz.compare_groups("Surv(time, event) ~ hormone", data)


def test_tables_are_unrounded_and_no_spreadsheet_runs_a_name(fit, tmp_path):
    paths = cz.export_tables(fit, tmp_path / "new" / "tables")
    effects = pd.read_csv(tmp_path / "new" / "tables" / "effects.csv", index_col=0)
    assert list(effects.index) == [f"'{NAME}", "age"]
    assert_allclose(effects[list(fit.effects())], fit.effects(), rtol=1e-14)
    assert set(effects["measure"]) == {"hazard ratio"}
    for path in paths:
        assert not pd.read_csv(path, dtype=str).stack().str.startswith("=").any()


def test_warnings_travel_with_the_tables_and_do_not_outlive_them(fit, unbounded, tmp_path):
    cz.export_tables(unbounded, tmp_path)
    assert "no finite estimate" in (tmp_path / "cutzoo_warnings.csv").read_text(encoding="utf-8")
    cz.export_tables(fit, tmp_path)
    assert not (tmp_path / "cutzoo_warnings.csv").exists()


def test_json_has_the_facts_and_is_strict(fit, unbounded, tmp_path):
    def exported(result):
        cz.export_json(result, tmp_path / "result.json")
        return json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)

    content = exported(fit)
    assert (content["n_rows"], content["n_events"], content["seed"]) == (686, 171, 1)
    assert content["p_value"] == fit.p_value
    assert content["rules"][NAME]["groups"] == fit.rules[0].labels
    assert content["tables"]["cutpoints"][0]["estimate"] == fit.cutpoints()["estimate"].iloc[0]
    (row,) = exported(unbounded)["tables"]["effects"]
    assert row["p_value"] is None
    assert float(row["profile_upper"]) == np.inf


@pytest.mark.parametrize(
    ("name", "holds"),
    [("a.png", b"\x89PNG"), ("a.PDF", b"CIDFontType2"), ("a.svg", b">=\xc3\x82ge")],
)
def test_figure_formats(fit, tmp_path, name, holds):
    cz.export_figure(fit, tmp_path / name)
    assert holds in (tmp_path / name).read_bytes()


def test_a_full_disk_leaves_every_old_file(fit, tmp_path, monkeypatch):
    paths = cz.export_tables(fit, tmp_path)
    for path in paths:
        path.write_text("old")
    room = iter(paths[1:])

    def write(_, draft, **options):
        draft.write_text("half")
        if next(room, None) is None:
            raise OSError("No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_csv", write)
    with pytest.raises(OSError, match="No space"):
        cz.export_tables(fit, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"] * len(paths)


def test_compare_command_ranks_saved_fits_and_writes_every_output(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for family in ("exponential", "lognormal"):
        cz.fit_lifetime("Surv(time, event) ~ 1", GBCS, family=family, method="mle").save(
            f"{family}.nc"
        )
    outputs = "--report r.html --report-times 1825 --plot p.svg --tables t --json j.json"
    assert main(f"compare exponential.nc lognormal.nc {outputs}".split()) == 0
    assert "The best is lognormal" in capsys.readouterr().out
    table = pd.read_csv("t/comparison.csv", index_col="model")
    rate = GBCS.event.sum() / GBCS.time.sum()
    assert table.loc["exponential", "aic"] == pytest.approx(2 - 2 * 171 * (np.log(rate) - 1))
    assert f"{table['aic'].iloc[0]:.2f}" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ">1825<" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert main(["compare", "lognormal.nc", "lognormal.nc"]) == 2
