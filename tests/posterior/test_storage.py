import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cutzoo as cz
from cutzoo.posterior.storage import save_record


@pytest.fixture
def saved(tmp_path):
    save_record((cz.Normal(0, 1), np.arange(5000.0)), path := tmp_path / "fit.nc")
    return path


def test_tables_come_back_identical(tmp_path):
    index = pd.MultiIndex.from_tuples([("a/b", 1), ("Â", 2)], names=["name", None])
    frame = pd.DataFrame(
        {
            "n": [1, 2],
            "x": [np.nan, np.inf],
            "ok": [True, False],
            "c": pd.Categorical(["z", "a"], ["z", "a"]),
        },
        index,
    ).rename_axis(columns="hazard ratio")
    save_record(
        {"frame": frame.assign(note=["", "=1"]), "empty": frame.iloc[:0, :2]}, tmp_path / "t.nc"
    )
    loaded = cz.load_fit(tmp_path / "t.nc")
    pd.testing.assert_frame_equal(loaded["frame"], frame.assign(note=["", "=1"]))
    assert list(loaded["empty"]) == ["n", "x"]


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.99])
def test_a_truncated_file_is_refused(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(cz.DataError, match="damaged or cut short"):
        cz.load_fit(saved)


def test_foreign_files_are_refused_and_run_nothing(tmp_path):
    witness, path = tmp_path / "ran", tmp_path / "foreign.nc"

    class Touch:
        def __reduce__(self):
            return Path.touch, (witness,)

    outline = json.dumps({"record": "setup", "fields": {}})
    for content in (
        pickle.dumps(Touch()),
        xr.Dataset({"a": 1}).to_netcdf(engine="h5netcdf"),
        xr.Dataset(attrs={"cutzoo_format": 1, "outline": outline}).to_netcdf(engine="h5netcdf"),
    ):
        path.write_bytes(content)
        with pytest.raises(cz.DataError, match="not a fit saved by cutzoo"):
            cz.load_fit(path)
    assert not witness.exists()


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    newer = xr.Dataset(attrs={"cutzoo_format": 99, "cutzoo_version": "9.0"})
    newer.to_netcdf(tmp_path / "fit.nc", engine="h5netcdf")
    with pytest.raises(cz.DataError, match="Upgrade cutzoo"):
        cz.load_fit(tmp_path / "fit.nc")


def test_a_failed_write_keeps_the_old_file(saved, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        save_record(cz.Gamma(1, 1), saved)
    assert cz.load_fit(saved)[0] == cz.Normal(0, 1)
    assert list(saved.parent.iterdir()) == [saved]
