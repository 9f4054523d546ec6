"""Checks parameters, so that none is ignored."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state


def refuse_unless_default(estimator: BaseEstimator, *names: str) -> None:
    """For the parameters that are there only so that scikit-learn's defaults may be named."""
    for name in names:
        value, default = getattr(estimator, name), getattr(type(estimator), name)
        if value is not default and not (isinstance(value, Real) and value == default):
            kind = type(estimator).__name__
            raise ValueError(f"gpuml's {kind} does not support {name}={value!r}; leave it at {default!r}")


def choice(name: str, value: object, choices: Sequence[str]) -> int:
    """The value's place among the choices, which are in the order of a C++ enumeration."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


def whole(name: str, value: Any, least: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) < 2**31:
        raise ValueError(f"{name} must be a whole number from {least} to 2**31 - 1, not {value!r}")
    return int(value)


def number(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise ValueError(f"{name} must be a number, not {value!r}")
    return float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_ | Integral) or value not in (0, 1):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def seed_from(random_state: object) -> int:
    return int(check_random_state(random_state).randint(1, 2**31 - 1))
