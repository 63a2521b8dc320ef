"""Seeding of an estimator's sources of randomness, so that the seed of a round determines its fit."""

import copy
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

SEED_ATTRIBUTES = ("random_state", "random_seed", "seed")


def copy_with_seed(estimator: Any, seed: int) -> Any:
    """Return a deep copy of `estimator` in which each seed attribute that is None, at any depth, derives from `seed`.

    The memo of `deepcopy` lists every copied object: pipeline steps, splitters, the candidates of a parameter grid.
    """
    memo: dict[int, Any] = {}
    duplicate = copy.deepcopy(estimator, memo)
    unset = [
        (component, name)
        for component in memo.values()
        for name in SEED_ATTRIBUTES
        if getattr(component, "__dict__", {}).get(name, 0) is None
    ]
    for offset, (component, name) in enumerate(unset):
        vars(component)[name] = seed + offset
    return duplicate


def seed_global_generators(seed: int) -> None:
    """Seed `numpy.random` and `random`, which code without a seed attribute draws from.

    All threads share them, so only the main thread of a process does this.
    """
    if _is_main_thread():
        np.random.seed(seed ^ 2**31)  # Differs from the seed attributes, which start the same algorithm.
        random.seed(seed)


@contextmanager
def preserve_global_generators() -> Iterator[None]:
    """Undo `seed_global_generators` on exit."""
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        if _is_main_thread():
            np.random.set_state(numpy_state)
            random.setstate(python_state)


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
