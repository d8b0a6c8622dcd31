from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutzoo import DataError
from cutzoo.data.formula import Formula, Response, Variable
from cutzoo.data.parser import parse_formula, parse_terms


@pytest.mark.parametrize(
    ("text", "response"),
    [
        ("Surv(time)", Response("time")),
        ("Surv(os.time, `is dead`)", Response("os.time", "is dead")),
        ("Surv(time, status == 2)", Response("time", "status", 2)),
        ("Surv(time, status == True)", Response("time", "status", True)),
        ("Surv(time, status == 'a ~ b')", Response("time", "status", "a ~ b")),
        ("Surv(time, status in (1, 2))", Response("time", "status", (1, 2))),
        ("Surv(start, stop, event)", Response("stop", "event", entry="start")),
        ("Interval(left, right)", Response("left", right="right")),
    ],
)
def test_outcomes(text, response):
    assert parse_formula(f"{text} ~ 1") == Formula(response)


def test_terms_expand_and_keep_their_options():
    cut, treatment = Variable("cut", "ph.ecog", 2, (-1, 1e3)), Variable("linear", "class")
    assert parse_terms(
        "cut(ph.ecog, n=2, between=(-1, 1e3)) * class + log(cut) + cut(C, at=-2)"
    ) == (
        (cut,),
        (treatment,),
        (Variable("log", "cut"),),
        (Variable("cut", "C", at=(-2,)),),
        (cut, treatment),
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time ~ x", "the outcome is Surv"),
        ("Surv(time, event)", "has an outcome, a ~"),
        ("Surv(time, event) ~ HLA-A", "backticks"),
        ("Surv(time, event) ~ cut(x, at=2) - age", "cannot be subtracted"),
        ("Surv(time, event) ~ cut(HLA-A)", "backticks"),
        ("Surv(time, event) ~ x - 1", "intercept"),
        ("Surv(time, event) ~ sqrt(x)", r"sqrt\(\) is not one of"),
        ("Surv(time, event) ~ cut(log(x))", "takes a column's name"),
        ("Surv(time, event) ~ cut(x, 2)", "options by name"),
        ("Surv(time, event) ~ cut(x, n=0)", "1 or more"),
        ("Surv(time, event) ~ cut(x, between=(3, 1))", "the lower first"),
        ("Surv(time, event) ~ spline(x, df=4)", "no option df="),
        ("Surv(time, event) ~ " + "*".join("abcdefghijkl"), "limited"),
    ],
)
def test_mistakes_are_explained(text, message):
    with pytest.raises(DataError, match=message):
        parse_formula(text)


def test_nothing_is_evaluated(tmp_path):
    witness = tmp_path / "ran"
    for term in ("open({!r}, 'w')", "cut(x, at=open({!r}, 'w'))", "{{open({!r}, 'w')}}"):
        with pytest.raises(DataError):
            parse_formula(f"Surv(time, event) ~ {term.format(str(witness))}")
    assert not witness.exists()


@given(st.text(st.characters(exclude_characters="`*"), min_size=1))
def test_any_name_survives_printing_and_parsing(name):
    formula = Formula(Response("time", name), ((Variable("cut", name, 2),),))
    assert parse_formula(str(formula)) == formula


PIECES = [
    *"~+*:-(),=`'[]. \n\x00é1",
    "cut(",
    "Surv(",
    "x",
    "n=",
    "at=",
    "between=",
    "==",
    " in ",
    "1e999",
]


@settings(max_examples=1500)
@given(
    st.sampled_from(["", "Surv(t, e) ~ ", "Surv(t, e) ~ cut(x, "]),
    st.lists(st.sampled_from(PIECES)),
)
def test_any_text_is_read_or_refused_cleanly(start, pieces):
    with suppress(DataError):
        formula = parse_formula(start + "".join(pieces))
        assert parse_formula(str(formula)) == formula
