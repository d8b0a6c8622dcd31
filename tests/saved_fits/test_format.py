"""Fits saved by a released version open whole."""

import io
from pathlib import Path

import pandas as pd
import pytest

import cutzoo as cz
from cutzoo.methods.result import Result

FILES = sorted(Path(__file__).parent.glob("*.nc"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_released_file_gives_its_numbers_and_a_report(path, tmp_path):
    result = cz.load_fit(path)
    table = pd.read_csv(io.StringIO(result.printout().tables[0].frame.to_csv()))
    pd.testing.assert_frame_equal(table, pd.read_csv(path.with_suffix(".csv")))
    page = cz.report(result, tmp_path / "report.html", verdict=False).read_text(encoding="utf-8")
    assert "data:image/png" in page


def test_every_kind_of_result_has_a_released_file():
    public = [getattr(cz, name) for name in cz.__all__]
    kinds = {each for each in public if isinstance(each, type) and issubclass(each, Result)}
    assert kinds == {type(cz.load_fit(path)) for path in FILES}
