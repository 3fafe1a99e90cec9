"""Upsweep's CPU kernels under NumPy's names, with its arguments, defaults, result types and errors.

Floats follow Upsweep's order of sums, so their last bits differ from NumPy's, but `bincount` and
`add_at` are the plain loop. A call that Upsweep has no kernel for, as of complex numbers or with a
mask, is NumPy's own. So is a bad one, and one with the same result that NumPy finds sooner.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from ._call import run
from ._native import reduce_array, sums_from_starts
from ._numpy_checks import (
    FLOAT64,
    INT64,
    L3_CACHE,
    LEAST_FOR_THREADS,
    LONG_RUN,
    MANY_BINS,
    NARROW_ROW,
    SHORT_SEGMENT,
    SUM_TYPES,
    UINT64,
    Axes,
    adds_few_rows,
    can_give,
    has_long_runs,
    is_innermost,
    or_else,
    reduction_or_else,
    require,
    suits_numpy,
    taken_array,
    total_type,
)

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, DTypeLike

    from ._types import Array

__all__ = [
    "add_at",
    "add_reduceat",
    "argmax",
    "argmin",
    "bincount",
    "cumprod",
    "cumsum",
    "max",
    "mean",
    "min",
    "prod",
    "sum",
]

_ABSENT: Any = object()
# NumPy's module has a `__getattr__`, so Python does not cache its attributes.
_reduceat: Callable[..., Any] = np.add.reduceat
_bincount: Callable[..., Any] = np.bincount
# A more exact sum needs wider cells, or a count of each one's updates, and so is slower than NumPy.
_ADD_IN_ORDER = {"reduction": "add", "order": "serial"}


def _deliver(result: Array, out: Array | None) -> Any:
    if out is None:
        return result if result.ndim else result[()]
    if result is not out:
        require(type(out) is ndarray and out.dtype == result.dtype and out.shape == result.shape)
        out[...] = result
    return out


def _scan(
    op: str,
    theirs: np.ufunc,
    a: ArrayLike,
    axis: int | None,
    dtype: DTypeLike | None,
    out: Array | None,
) -> Any:
    x = taken_array(a)
    if dtype is None:
        wanted = SUM_TYPES[x.dtype]
    elif not can_give(x, wanted := np.dtype(dtype)):
        require(wanted in SUM_TYPES and wanted.kind != "b")
        x = x.astype(wanted, copy=False)  # NumPy too casts all of it first.
    is_copy = axis is None and x.ndim > 1 and not x.flags.c_contiguous
    if axis is None:
        if x.ndim > 1:
            x = x.flatten() if is_copy else x.ravel()
        axis = 0
    if wanted.kind != "f":
        # Few CPUs have a vector instruction that multiplies 64-bit integers.
        multiplies = theirs is np.multiply
        is_in_long_runs = x.shape[axis] >= LONG_RUN and is_innermost(x, axis)
        if suits_numpy(x, is_in_long_runs or not x.flags.forc, multiplies):
            return theirs.accumulate(x, axis, dtype, out)
    require(out is None or type(out) is ndarray)
    if out is None and is_copy and x.dtype == wanted:
        out = x  # The pages of a new array would cost as much as the scan.
    return run(op, (x,), out, None, {"axis": axis, "output_dtype": wanted})


@or_else(np.cumsum)
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Any:
    """As `numpy.cumsum`."""
    return _scan("CumSum", np.add, a, axis, dtype, out)


@or_else(np.cumprod)
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Any:
    """As `numpy.cumprod`."""
    return _scan("CumProd", np.multiply, a, axis, dtype, out)


def _reduce_by_numpy(
    ufunc: Any,
    x: Array,
    axis: Axes,
    dtype: DTypeLike | None,
    out: Array | None,
    keepdims: bool,
    initial: Any,
    where: Any,
) -> Any:
    """This saves the time of NumPy's own wrapper, which makes up for that of ours."""
    if initial is not _ABSENT:
        return ufunc.reduce(x, axis, dtype, out, keepdims, initial, where)
    return ufunc.reduce(x, axis, dtype, out, keepdims, where=where)


def _require_unclamped(x: Array, sums: Array) -> None:
    """A sum of integers that overflows is clamped by ONNX, where NumPy's wraps."""
    if x.itemsize == sums.itemsize:
        limits = np.iinfo(sums.dtype)
        require(sums.max() < limits.max and (limits.min == 0 or sums.min() > limits.min))


@reduction_or_else("ReduceSum", np.sum)
def sum(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    """As `numpy.sum`."""
    x = taken_array(a)
    wanted = total_type(x, dtype)
    is_integer = wanted.kind != "f"
    # Upsweep sums 64-bit integers in 128 bits, to clamp them.
    if (
        initial is not _ABSENT
        or where is not True
        or (is_integer and x.itemsize == 8 and suits_numpy(x, has_long_runs(x, axis), True))
        or (is_integer and out is not None and adds_few_rows(x, axis))
    ):
        return _reduce_by_numpy(np.add, x, axis, dtype, out, keepdims, initial, where)
    if not is_integer:
        return _deliver(reduce_array("ReduceSum", x, axis, keepdims, wanted, out), out)
    sums = reduce_array("ReduceSum", x, axis, keepdims, wanted)
    _require_unclamped(x, sums)
    return _deliver(sums, out)


@reduction_or_else("ReduceProd", np.prod)
def prod(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    """As `numpy.prod`. A product of floats overflows only if its result does."""
    x = taken_array(a)
    wanted = total_type(x, dtype)
    # A long product of integers wraps, which ONNX's does not.
    if wanted.kind != "f" or initial is not _ABSENT or where is not True:
        return _reduce_by_numpy(np.multiply, x, axis, dtype, out, keepdims, initial, where)
    return _deliver(reduce_array("ReduceProd", x, axis, keepdims, wanted, out), out)


@reduction_or_else("ReduceMean", np.mean)
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """As `numpy.mean`."""
    x = taken_array(a)
    require(where is True)
    if x.dtype.kind == "f":
        return _deliver(
            reduce_array("ReduceMean", x, axis, keepdims, total_type(x, dtype), out), out
        )
    is_slower = adds_few_rows(x, axis) or (x.itemsize == 8 and not x.flags.forc)
    require((dtype is None or np.dtype(dtype) == FLOAT64) and not is_slower)
    sums = reduce_array("ReduceSum", x, axis, keepdims, SUM_TYPES[x.dtype])
    _require_unclamped(x, sums)
    return _deliver(np.asarray(sums / (x.size // sums.size)), out)


def _extremum(
    op: str,
    theirs: np.ufunc,
    a: ArrayLike,
    axis: Axes,
    out: Array | None,
    keepdims: bool,
    initial: Any,
    where: Any,
) -> Any:
    x = taken_array(a)
    # Upsweep widens narrow integers to 32 bits, and takes more instructions to order the zeros.
    is_slower = x.itemsize < 4 or x.nbytes < L3_CACHE
    if (
        initial is not _ABSENT
        or where is not True
        or suits_numpy(x, has_long_runs(x, axis), is_slower)
    ):
        return _reduce_by_numpy(theirs, x, axis, None, out, keepdims, initial, where)
    return _deliver(reduce_array(op, x, axis, keepdims), out)


@or_else(np.min)
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    """As `numpy.min`."""
    return _extremum("ReduceMin", np.minimum, a, axis, out, keepdims, initial, where)


@or_else(np.max)
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    """As `numpy.max`."""
    return _extremum("ReduceMax", np.maximum, a, axis, out, keepdims, initial, where)


def _position(
    op: str,
    theirs: Callable[..., Any],
    a: ArrayLike,
    axis: int | None,
    out: Array | None,
    keepdims: bool,
) -> Any:
    x = taken_array(a)
    # NumPy first copies the array so that the axis is innermost, which is cheap for narrow elements
    # or rows. Upsweep too copies one with gaps, and narrow rows that are reversed take it longest.
    step = 1 if axis is None else x.strides[axis] // x.itemsize
    is_narrow = x.itemsize < 4
    if -NARROW_ROW < step < -1 or suits_numpy(
        x, is_narrow or step < NARROW_ROW or not x.flags.forc, is_narrow
    ):
        return theirs(x, axis, out, keepdims=keepdims)
    if axis is not None:
        return _deliver(run(op, (x,), None, None, {"axis": axis, "keepdims": keepdims}), out)
    found = run(op, (x.ravel(),), None, None, {"keepdims": False})
    return _deliver(found.reshape((1,) * x.ndim) if keepdims else found, out)


@or_else(np.argmax)
def argmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.argmax`."""
    return _position("ArgMax", np.ndarray.argmax, a, axis, out, keepdims)


@or_else(np.argmin)
def argmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.argmin`."""
    return _position("ArgMin", np.ndarray.argmin, a, axis, out, keepdims)


@or_else(np.bincount)
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Any:
    """As `numpy.bincount`."""
    indices = taken_array(x)
    require(indices.ndim == 1 and indices.dtype.kind in "iu" and type(minlength) is int)
    # Upsweep reads the indices once more. Its loop does not make up for that in a small call with
    # weights, or where the bins outgrow the L1 cache. A sample tells those well enough.
    if (weights is not None and indices.nbytes < LEAST_FOR_THREADS) or (
        indices.nbytes < L3_CACHE and indices[:: indices.size // 32 + 1].max() >= MANY_BINS
    ):
        return _bincount(indices, weights, minlength)
    # As unsigned, a negative index is the greatest, so one pass finds both.
    greatest = int(reduce_array("ReduceMax", indices.view(f"u{indices.itemsize}"), 0, False))
    value_bits = 8 * indices.itemsize - (indices.dtype.kind == "i")
    require(greatest < 2**value_bits and greatest < 2**48 and minlength >= 0)
    if weights is None:
        updates = np.array(1, INT64)
    else:
        updates = taken_array(weights).astype(FLOAT64, copy=False)
        require(updates.shape == indices.shape)
    counts = np.zeros(greatest + 1 if greatest >= minlength else minlength, updates.dtype)
    run("ScatterElements", (counts, indices, updates), counts, None, _ADD_IN_ORDER)
    return counts


@or_else(np.add.at)
def add_at(a: Array, indices: Any, b: ArrayLike, /) -> None:
    """As `numpy.add.at`: `a[indices] += b`, where an index may be repeated."""
    require(type(a) is ndarray)
    data = taken_array(a)
    require(type(b) in (np.ndarray, bool, int, float, list) or isinstance(b, np.generic))
    values: Any = np.asarray(b)
    require(np.result_type(data, b if type(b) in (bool, int, float) else values) == data.dtype)
    parts = [taken_array(each) for each in (indices if isinstance(indices, tuple) else (indices,))]
    require(parts and all(each.dtype.kind in "iu" and each.dtype != UINT64 for each in parts))
    tuples = parts[0][..., None] if len(parts) == 1 else np.stack(np.broadcast_arrays(*parts), -1)
    updates = values.astype(data.dtype, copy=False)
    # NumPy adds a Python number in float64, which matters unless the data's type holds it.
    require(values.ndim or data.dtype.kind != "f" or updates.item() == values.item())
    run("ScatterND", (data, tuples, updates), data, None, _ADD_IN_ORDER)


@or_else(np.add.reduceat)
def add_reduceat(
    array: ArrayLike,
    /,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """As `numpy.add.reduceat`: so an index that equals the next gives its element, and not 0."""
    x = taken_array(array)
    is_integer = x.dtype.kind != "f"
    if is_integer and x.itemsize == 8:  # Upsweep sums these in 128 bits, to clamp them.
        return _reduceat(x, indices, axis, dtype, out)
    starts = taken_array(indices)
    if is_integer:
        is_short = x.shape[axis] < SHORT_SEGMENT * starts.size  # Each is a call of a kernel.
        if suits_numpy(x, is_innermost(x, axis), is_short):
            return _reduceat(x, indices, axis, dtype, out)
    sums = sums_from_starts(x, starts, axis, total_type(x, dtype))
    if sums is None:  # Segments overlap, or a start is bad.
        return _reduceat(x, indices, axis, dtype, out)
    return sums if out is None else _deliver(sums, out)
