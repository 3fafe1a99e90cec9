"""Literals are Python's numbers and lists. They have no element type, so each call picks one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._types import Array


def is_literal(value: object) -> bool:
    return type(value) in (bool, int, float, list, tuple, range)


def holds_only_integers(objects: Array) -> bool:
    return all(isinstance(item, int | np.integer) for item in objects.flat)


def natural_type(literals: Sequence[tuple[object, Array]], floats_only: bool) -> np.dtype[Any]:
    """The type that suits all of `literals`. Each comes with the array that NumPy made of it."""
    filled = [(literal, array) for literal, array in literals if array.size]
    dtype = np.result_type(*(array.dtype for _, array in filled or literals))
    if floats_only:
        return np.dtype(np.float64) if dtype.kind in "iu" else dtype
    if filled and dtype.kind == "f":
        # NumPy would round a mix of signed and unsigned integers.
        exact = [np.array(literal, object) for literal, _ in filled]
        if all(map(holds_only_integers, exact)):
            largest = max(int(each.max()) for each in exact)
            return np.dtype(np.uint64 if largest >= 2**63 else np.int64)
    return dtype


def round_literal(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        rounded = array.astype(dtype)
    too_large = array[np.isinf(rounded) & np.isfinite(array)]
    if too_large.size:
        raise ValueError(f"{name} holds {too_large[0]}, which does not fit {dtype}")
    return rounded


def cast_literal(name: str, literal: Any, array: Array, dtype: np.dtype[Any]) -> Array:
    """`array` is what NumPy made of `literal`. Floats are rounded, and all else must fit."""
    if array.dtype == dtype:
        return array
    if dtype.kind not in "iub":
        return round_literal(name, array, dtype)
    integral = dtype.kind in "iu"
    # NumPy chooses float64 for no numbers at all, and for a mix of signed and unsigned ones.
    if integral and array.dtype.kind == "f":
        exact = np.array(literal, object)
        fits = holds_only_integers(exact)
    else:
        exact = array
        fits = integral or array.dtype.kind == "b" or not array.size
    if not fits:
        raise TypeError(f"{name} holds {array.dtype} values, but must be {dtype}")
    if integral and exact.size:
        limits = np.iinfo(dtype)
        for value in (int(exact.min()), int(exact.max())):
            if not limits.min <= value <= limits.max:
                raise ValueError(f"{name} holds {value}, which does not fit {dtype}")
    return exact.astype(dtype)


def cast_number(name: str, number: object, dtype: np.dtype[Any]) -> float:
    """The number as `dtype` holds it."""
    value: float = cast_literal(name, number, np.asarray(number), dtype).item()
    return value
