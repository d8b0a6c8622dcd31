"""Kaplan-Meier against hand-worked cases and R's survival (curves_reference.R)."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cutzoo.resources import resource_folder
from cutzoo.survival.kaplan_meier import kaplan_meier, number_at_risk, total_time_on_test

# Unsorted, with a tie of two events and a row censored at an event's time.
TIME = np.array([6.0, 1, 9, 6, 1, 8, 6])
EVENT = np.array([1, 1, 0, 1, 0, 1, 0], dtype=bool)


def test_hand_worked_curve_keeps_a_row_censored_at_an_event_time_at_risk():
    curve = kaplan_meier(TIME, EVENT)
    assert_allclose(curve.at([0.5, 1, 7, 8, 9]), [1, 6 / 7, 18 / 35, 9 / 35, 9 / 35])
    assert_array_equal(number_at_risk([0, 1, 6, 8.5, 10], TIME), [7, 7, 5, 1, 0])
    assert curve.median() == 8


def test_curve_is_unknown_after_follow_up_unless_it_reached_zero():
    assert np.isnan(kaplan_meier(TIME, EVENT).at(9.5))
    assert kaplan_meier(TIME, np.ones(7, dtype=bool)).at(9.5) == 0


def test_curve_without_events_stays_at_one_and_has_no_median():
    curve = kaplan_meier(TIME, np.zeros(7, dtype=bool))
    assert curve.at(9) == 1
    assert np.isnan(curve.median())


def test_event_at_time_zero_counts_rows_that_entered_at_zero():
    curve = kaplan_meier(
        np.array([0.0, 2, 3]), np.array([True, False, True]), np.array([0.0, 0, 1])
    )
    assert curve.at(0) == 0.5


def test_median_of_an_even_uncensored_sample_is_the_usual_midpoint():
    assert kaplan_meier(np.array([1.0, 2, 4, 8]), np.ones(4, dtype=bool)).median() == 3


def check_against_r(time, event, entry, expected, median):
    times, at_risk, survival, lower, upper = np.array(expected).T
    curve = kaplan_meier(time, event, entry)
    assert_array_equal(number_at_risk(times, time, entry), at_risk)
    assert_allclose([curve.at(times), *curve.limits_at(times)], [survival, lower, upper], rtol=1e-9)
    assert curve.median() == median


def test_lung_matches_r():
    lung = pd.read_csv(resource_folder("datasets") / "lung.csv")
    expected = [
        [5, 228, 0.9956140350877, 0.9692770362189, 0.999381011439],
        [180, 160, 0.7216706534098, 0.6583045284457, 0.775314690717],
        [365, 65, 0.4092416244601, 0.3387142690883, 0.478380767647],
        [1000, 2, 0.0503455680708, 0.0178661710929, 0.108662176031],
    ]
    check_against_r(lung.time.to_numpy(float), lung.status.to_numpy() == 2, None, expected, 310)


def test_delayed_entry_matches_r():
    women = pd.read_csv(resource_folder("datasets") / "channing.csv").query(
        "entry < time & male == 0"
    )
    expected = [
        [804, 21, 0.952380952381, 0.707206765599, 0.993152137191],
        [905, 149, 0.807084291224, 0.665973646534, 0.893148355553],
        [1000, 122, 0.573998395004, 0.472522000384, 0.662939990183],
        [1122, 13, 0.174126369192, 0.108922553041, 0.252056723065],
    ]
    time, event, entry = women[["time", "event", "entry"]].to_numpy(float).T
    check_against_r(time, event == 1, entry, expected, 1018)


def test_total_time_on_test_is_the_textbook_sum():
    events, exposure = total_time_on_test(kaplan_meier(np.array([1.0, 2, 7]), np.ones(3, bool)))
    assert events == pytest.approx([0, 1 / 3, 2 / 3, 1])
    assert exposure == pytest.approx([0, 3 / 10, 5 / 10, 1])
