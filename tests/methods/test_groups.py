import json
from pathlib import Path

import numpy as np
import pytest

import cutzoo as cz

REFERENCE = json.loads((Path(__file__).parent / "lifetime" / "reference.json").read_text())["cox"]


def test_limits_match_coxph_in_both_directions():
    result = cz.compare_groups("Surv(time, status == 2) ~ sex + age", cz.load_dataset("lung"))
    expected = REFERENCE["sex"] + REFERENCE["p_value"]
    np.testing.assert_allclose(result.effects().loc["sex"], expected, rtol=1e-6)
    assert result.groups().to_numpy().tolist() == [[138, 112, 270], [90, 53, 426]]
    text = " ".join(str(result).split())
    assert (
        "sex = 1 against sex = 2: hazard ratio 1.67 (robust Wald 1.22 to 2.29; profile 1.21" in text
    )


def test_groups_coded_ten_apart_are_compared_as_groups():
    lung = cz.load_dataset("lung").eval("sex = 10 * sex")
    result = cz.compare_groups("Surv(time, status == 2) ~ sex + age", lung)
    assert "sex = 20 against sex = 10: hazard ratio 0.599" in str(result)


def test_a_group_without_events_keeps_one_profile_limit():
    lung = cz.load_dataset("lung")
    lung["spared"] = (lung["status"] == 1) & (lung.index % 4 == 0)
    result = cz.compare_groups("Surv(time, status == 2) ~ spared", lung)
    effect = result.effects().iloc[0]
    assert effect["profile_lower"] == 0 and 0 < effect["profile_upper"] < 1
    assert np.isnan(effect["upper"])
    assert "no finite estimate" in result.printout().alerts[0]


@pytest.mark.parametrize(("terms", "message"), [("1", "Name the groups"), ("age", "'age' has 42")])
def test_the_first_term_must_make_groups(terms, message):
    with pytest.raises(cz.DataError, match=message):
        cz.compare_groups(f"Surv(time, status == 2) ~ {terms}", cz.load_dataset("lung"))
