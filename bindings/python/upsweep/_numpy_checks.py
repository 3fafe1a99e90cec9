"""Which calls upsweep.numpy leaves to NumPy: those that lack a kernel, or are faster there."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np
from numpy import ndarray

from ._native import reduce_floats

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._types import Array

Axes = int | tuple[int, ...] | None
Parameters = ParamSpec("Parameters")

INT64, UINT64 = np.dtype(np.int64), np.dtype(np.uint64)
FLOAT16, FLOAT32, FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
# Where NumPy's loops are the faster, as bench/numpy_calls.py finds.
LEAST_FOR_THREADS = 4 << 20  # Bytes.
L3_CACHE = 32 << 20  # Bytes. The rest count elements.
LONG_RUN = 48
NARROW_ROW = 8
SHORT_SEGMENT = 100
MANY_BINS = 4096
# The types that there are kernels for, each with that of its sums and products.
SUM_TYPES = {
    np.dtype(code): {"f": np.dtype(code), "u": UINT64}.get(np.dtype(code).kind, INT64)
    for code in "?bBhHiIlLqQefd"
}


def or_else(
    theirs: Callable[..., Any],
) -> Callable[[Callable[Parameters, Any]], Callable[Parameters, Any]]:
    """Gives NumPy each call that the function refuses, which it must do before it writes."""

    def decorate(ours: Callable[Parameters, Any]) -> Callable[Parameters, Any]:
        @functools.wraps(ours)
        def function(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Any:
            try:
                return ours(*arguments, **keywords)
            except (TypeError, ValueError, IndexError):
                pass
            return theirs(*arguments, **keywords)

        return function

    return decorate


def reduction_or_else(
    op: str, theirs: Callable[..., Any]
) -> Callable[[Callable[Parameters, Any]], Callable[Parameters, Any]]:
    """As `or_else`, but a usual call of floats runs no other Python."""

    def decorate(ours: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(ours)
        def function(a: object, axis: object = None, *more: object, **keywords: object) -> Any:
            try:
                if more or len(keywords) > ("keepdims" in keywords):
                    return ours(a, axis, *more, **keywords)
                result = reduce_floats(op, a, axis, keywords.get("keepdims", False))
                return ours(a, axis, **keywords) if result is None else result
            except (TypeError, ValueError, IndexError):
                pass
            return theirs(a, axis, *more, **keywords)

        return function

    return decorate


def require(condition: object) -> None:
    if not condition:
        raise ValueError("NumPy takes this call")


def taken_array(value: Any) -> Array:
    """A subclass or another library's array may have methods of its own, which NumPy calls."""
    array: Array = value
    if type(value) is not ndarray:
        require(isinstance(value, list | tuple | range))
        array = np.asarray(value)
    if array.dtype in SUM_TYPES and array.size and array.ndim:
        return array
    raise ValueError("NumPy takes this call")


def suits_numpy(x: Array, is_in_long_runs: bool, at_any_size: bool) -> bool:
    """Whether to leave NumPy a result that is exact, and so the same from either.

    Its loops are at their best on long runs of memory, and then only threads do better, which a
    small array cannot keep busy. `at_any_size` is for loops that outrun threads too, as they may
    on an array with gaps, which Upsweep must first pack. NumPy has no vector loops for float16.
    """
    return (
        is_in_long_runs
        and (at_any_size or x.nbytes < LEAST_FOR_THREADS or not x.flags.forc)
        and x.dtype is not FLOAT16
    )


def is_innermost(x: Array, axis: int) -> bool:
    """It looks at no other middle axis, to save time. At worst, that leaves NumPy a call."""
    strides: tuple[int, ...] = x.strides
    return abs(strides[0]) >= abs(strides[axis]) <= abs(strides[-1])


def has_long_runs(x: Array, axis: Axes) -> bool:
    """NumPy's inner loop runs along the axis if that is innermost, and otherwise across a row."""
    if type(axis) is not int:
        return True
    if is_innermost(x, axis):
        length: int = x.shape[axis]
        return length >= LONG_RUN
    return abs(x.strides[axis]) >= LONG_RUN * x.itemsize


def adds_few_rows(x: Array, axis: Axes) -> bool:
    """A sum of integers then spends its time on its results, which NumPy has fewer passes over."""
    return type(axis) is int and x.shape[axis] < NARROW_ROW and not is_innermost(x, axis)


def can_give(x: Array, wanted: np.dtype[Any]) -> bool:
    """Whether the kernels give a sum or product of that type with no cast before them."""
    return wanted == SUM_TYPES[x.dtype] or (x.dtype == FLOAT16 and wanted == FLOAT32)


def total_type(x: Array, dtype: DTypeLike | None) -> np.dtype[Any]:
    """Of a reduction. One that needs a cast is left to NumPy, which casts a piece at a time."""
    if dtype is None:
        return SUM_TYPES[x.dtype]
    wanted = np.dtype(dtype)
    require(can_give(x, wanted))
    return wanted
