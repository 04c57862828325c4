"""Checks of options, shared by all estimators."""

import math
import os
from collections.abc import Collection
from numbers import Integral, Real
from typing import TypeVar

import numpy as np

from graphtide._core.errors import InputError

T = TypeVar("T")
_MOST_JOBS = 4096


def check_integer(name: str, value: object, *, least: int = 1, most: int | None = None) -> int:
    """Return ``value`` as an int, if it is a whole number within the bounds."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= least and (most is None or number <= most):
            return number
    bounds = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise InputError(f"{name} is {value!r}; it must be a whole number {bounds}.")


def check_positive(name: str, value: object) -> float:
    """Return ``value`` as a float, if it is finite and above zero."""
    if isinstance(value, Real) and 0 < float(value) < math.inf:
        return float(value)
    raise InputError(f"{name} is {value!r}; it must be a finite number above 0.")


def check_choice(name: str, value: T, choices: Collection[T]) -> T:
    """Return ``value``, if it is one of ``choices``."""
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} is {value!r}; it must be one of {listed}.")
    return value


def check_jobs(n_jobs: object) -> int:
    """Return the threads to use. None and -1 mean all usable cores, -2 all but one, and so on."""
    if type(n_jobs) is int and 0 < n_jobs <= _MOST_JOBS:  # Abstract types are slow to test for.
        return n_jobs
    n_jobs = -1 if n_jobs is None else n_jobs
    if isinstance(n_jobs, Integral) and n_jobs < 0:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return max((cores or 1) + 1 + int(n_jobs), 1)
    return check_integer("n_jobs", n_jobs, most=_MOST_JOBS)


def check_seed(random_state: object) -> int:
    """Return a seed. None draws a fresh one, and a NumPy generator is asked for one."""
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**31))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    return check_integer("random_state", random_state, least=0)
