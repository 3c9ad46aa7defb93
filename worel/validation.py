"""Argument validation. Each function raises a `ValueError` that names the parameter and its value."""

import math
import sys
from collections.abc import Collection
from numbers import Real
from typing import SupportsFloat, cast

import numpy as np


def check_boolean(name: str, value: object) -> None:
    """Accept numbers too, as gensim does. A string such as "no" would be truthy, so it is rejected."""
    if not isinstance(value, Real | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")


def check_number(name: str, value: object, minimum: float, maximum: float = math.inf) -> float:
    """Return `value` as a float if it is a finite real number in [`minimum`, `maximum`]."""
    if not _is_in_range(value, minimum, maximum):
        raise ValueError(f"{name} must be a number {_describe_range(minimum, maximum)}, not {value!r}")
    return float(cast(SupportsFloat, value))


def check_integer(name: str, value: object, minimum: int = 0, maximum: float = math.inf) -> int:
    """Return `value` as an int if it is an integer in [`minimum`, `maximum`]. A float such as 1e5 counts as one."""
    number = cast(float, value)
    if not _is_in_range(value, minimum, maximum) or number != int(number):
        raise ValueError(f"{name} must be an integer {_describe_range(minimum, maximum)}, not {value!r}")
    return int(number)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Check that `value` equals one of `choices`."""
    if value not in tuple(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def _is_in_range(value: object, minimum: float, maximum: float) -> bool:
    return isinstance(value, Real) and minimum <= cast(float, value) <= min(maximum, sys.float_info.max)


def _describe_range(minimum: float, maximum: float) -> str:
    if 0 < minimum < 1e-9:
        return "above 0"
    if maximum < math.inf:
        return f"from {minimum:,} to {maximum:,}"
    return f"of at least {minimum}"
