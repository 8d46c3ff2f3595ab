"""An estimate is its mean wherever a number is expected, and a record otherwise."""

import math
import operator
import pickle

import numpy as np
import pytest
from attrs import evolve

from mcpure.core.estimate import Average, Estimate

LOW, HIGH = Estimate(0.25, 0.01, 900, 900.0), Estimate(1.5, 0.2, 400, 400.0)
OPERATORS = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge"]


@pytest.mark.parametrize("name", OPERATORS)
def test_operators_act_on_the_mean(name):
    apply = getattr(operator, name)
    for a, b in [(LOW, HIGH), (LOW, 1.5), (0.25, HIGH), (np.float64(0.25), HIGH)]:
        assert apply(a, b) == apply(0.25, 1.5)
        assert not isinstance(apply(a, b), Estimate)


def test_it_formats_rounds_and_converts():
    assert (f"{LOW:+.3f}", f"{LOW:.0%}", f"{LOW}") == ("+0.250", "25%", repr(LOW))
    assert (round(HIGH), int(HIGH), math.ceil(HIGH), -LOW, abs(LOW)) == (2, 1, 2, -0.25, 0.25)
    assert max([LOW, HIGH]) is HIGH
    assert sum([LOW, HIGH]) == 1.75
    assert np.array([LOW, HIGH]).dtype == (np.ones(2) * LOW).dtype == np.float64
    assert np.sqrt(LOW) == 0.5


def test_it_equals_its_mean_but_not_an_estimate_with_another_error():
    assert LOW == 0.25 and hash(LOW) == hash(0.25)
    assert pickle.loads(pickle.dumps(LOW)) == LOW != evolve(LOW, stderr=0.02)
    assert Average(0.25, 0.01, 900, 900.0) != LOW != "0.25"
    assert len({Estimate(float("nan"), math.inf, 0, 0) for _ in range(2)}) == 1


def test_a_caveat_is_printed_with_the_estimate_and_with_its_interval():
    widened = evolve(LOW, caveat="heavy weights")
    assert widened.interval() == LOW.interval()
    assert "heavy weights" in str(widened)
    assert "heavy weights" in str(pickle.loads(pickle.dumps(widened.interval())))


def test_a_subclass_with_no_interval_says_why():
    with pytest.raises(ValueError, match="changing policies"):
        Average(0.25, 0.01, 900, 900.0).interval()
