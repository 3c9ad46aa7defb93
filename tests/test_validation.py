"""Argument validation accepts Python and NumPy scalars, and its errors name the parameter and the value."""

import math
import re

import numpy as np
import pytest

from worel.validation import check_boolean, check_choice, check_integer, check_number


@pytest.mark.parametrize("value", [True, 0, 1.0, np.True_, np.int64(1)], ids=repr)
def test_check_boolean_accepts_booleans_and_numbers(value):
    assert check_boolean("flag", value) is None


@pytest.mark.parametrize("value", ["no", None, [1]], ids=repr)
def test_check_boolean_rejects_other_types(value):
    with pytest.raises(ValueError, match=re.escape(f"flag must be True or False, not {value!r}")):
        check_boolean("flag", value)


@pytest.mark.parametrize("value", [0, 1, 0.5, np.float32(0.25), np.uint8(1)], ids=repr)
def test_check_number_returns_float(value):
    result = check_number("rate", value, 0, 1)
    assert type(result) is float
    assert result == value


@pytest.mark.parametrize("value", [-0.1, 1.1, math.nan, "0.5", None, 1j], ids=repr)
def test_check_number_rejects_value_outside_range(value):
    with pytest.raises(ValueError, match=re.escape(f"rate must be a number from 0 to 1, not {value!r}")):
        check_number("rate", value, 0, 1)


@pytest.mark.parametrize("check", [check_number, check_integer])
@pytest.mark.parametrize("value", [math.inf, 10**400], ids=["infinity", "overflow"])
def test_unbounded_range_rejects_non_finite_value(check, value):
    with pytest.raises(ValueError, match=r"size must be .* of at least 0"):
        check("size", value, 0)


def test_tiny_minimum_is_described_as_positive():
    with pytest.raises(ValueError, match="alpha must be a number above 0, not 0"):
        check_number("alpha", 0, 1e-30)


@pytest.mark.parametrize("value", [0, 7, 1e5, np.int32(3), np.float64(4), 2**62 + 1], ids=repr)
def test_check_integer_returns_int(value):
    result = check_integer("topn", value)
    assert type(result) is int
    assert result == value


@pytest.mark.parametrize("value", [0, 1001, 2.5, math.nan, "3", None], ids=repr)
def test_check_integer_rejects_value_outside_range(value):
    with pytest.raises(ValueError, match=re.escape(f"topn must be an integer from 1 to 1,000, not {value!r}")):
        check_integer("topn", value, 1, 1000)


@pytest.mark.parametrize("value", ["r", None])
def test_check_choice_accepts_listed_value(value):
    assert check_choice("mmap", value, {"r": 1, None: 2}) is None


@pytest.mark.parametrize("value", ["r+", ["r"]], ids=repr)
def test_check_choice_lists_choices(value):
    with pytest.raises(ValueError, match=re.escape(f"mmap must be one of 'r', None, not {value!r}")):
        check_choice("mmap", value, {"r": 1, None: 2})
