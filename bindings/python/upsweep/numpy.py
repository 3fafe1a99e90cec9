"""Upsweep's CPU kernels under NumPy's names, with its arguments, defaults, result types and errors.

Floats follow Upsweep's order of sums, so their last bits differ from NumPy's. A call that Upsweep
has no kernel for, as of complex numbers or a masked array, is NumPy's own. So is a bad one, and
an exact result that NumPy finds sooner.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ParamSpec

import numpy as np

from ._call import run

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

Axes = int | tuple[int, ...] | None
Parameters = ParamSpec("Parameters")

_ABSENT: Any = object()
_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)
_FLOAT16, _FLOAT32, _FLOAT64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
_LEAST_FOR_THREADS = 4 << 20  # Bytes.
_LONG_RUN = 100  # Elements.
# The types that there are kernels for, each with that of its sums and products.
_SUM_TYPES = {
    np.dtype(code): {"f": np.dtype(code), "u": _UINT64}.get(np.dtype(code).kind, _INT64)
    for code in "?bBhHiIlLqQefd"
}


def _or_else(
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


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("NumPy takes this call")


def _array(value: Any) -> Array:
    """A subclass or another library's array may have methods of its own, which NumPy calls."""
    if type(value) is not np.ndarray:
        _require(isinstance(value, list | tuple | range))
        value = np.asarray(value)
    array: Array = value
    _require(array.dtype in _SUM_TYPES and array.size and array.ndim)
    return array


def _suits_numpy(x: Array, has_long_runs: bool, *, at_any_size: bool) -> bool:
    """Whether to leave NumPy a result that is exact, and so the same from either.

    Its loops are at their best on long runs of memory, and then only threads do better, which a
    small array cannot keep busy. `at_any_size` is for loops that outrun threads too. It has no
    vector loops for float16.
    """
    return has_long_runs and (at_any_size or x.nbytes < _LEAST_FOR_THREADS) and x.dtype != _FLOAT16


def _is_innermost(x: Array, axis: int | None) -> bool:
    return axis is None or x.strides[axis] == x.itemsize


def _has_long_runs(x: Array, axis: Axes) -> bool:
    """NumPy's inner loop runs along the axis if that is innermost, and otherwise across a row."""
    if type(axis) is not int:
        return True
    stride = x.strides[axis]
    return (x.shape[axis] if stride == x.itemsize else stride // x.itemsize) >= _LONG_RUN


def _typed(a: Array, dtype: DTypeLike | None) -> tuple[Array, np.dtype[Any]]:
    """The input of a sum or product, cast unless the kernels widen it, and the result's type."""
    usual = _SUM_TYPES[a.dtype]
    wanted = usual if dtype is None else np.dtype(dtype)
    if wanted == usual or (a.dtype == _FLOAT16 and wanted == _FLOAT32):
        return a, wanted
    _require(wanted in _SUM_TYPES and wanted.kind != "b")
    return a.astype(wanted), wanted


def _deliver(result: Array, out: Array | None) -> Any:
    if out is None:
        return result if result.ndim else result[()]
    _require(type(out) is np.ndarray and out.dtype == result.dtype and out.shape == result.shape)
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
    x, wanted = _typed(_array(a), dtype)
    if axis is None:
        x, axis = x.ravel(), 0
    if wanted.kind != "f":
        has_long_runs = _is_innermost(x, axis) and _has_long_runs(x, axis)
        # Few CPUs have a vector instruction that multiplies 64-bit integers.
        if _suits_numpy(x, has_long_runs, at_any_size=theirs is np.multiply):
            return theirs.accumulate(x, axis, wanted, out)
    _require(out is None or type(out) is np.ndarray)
    return run(op, (x,), out, None, {"axis": axis, "output_dtype": wanted})


@_or_else(np.cumsum)
def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Any:
    """As `numpy.cumsum`."""
    return _scan("CumSum", np.add, a, axis, dtype, out)


@_or_else(np.cumprod)
def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Any:
    """As `numpy.cumprod`."""
    return _scan("CumProd", np.multiply, a, axis, dtype, out)


def _reduce(op: str, x: Array, axis: Axes, keepdims: bool, dtype: object = None) -> Array:
    """Like NumPy, it takes several axes in the order of memory, so a transpose costs nothing."""
    _require(not isinstance(axis, list))
    if axis is None and not keepdims:
        x = x.ravel("K")
    settings: dict[str, object] = {
        "axes": axis,
        "keepdims": keepdims,
        "noop_with_empty_axes": axis is not None,
    }
    if dtype is not None and (dtype is not x.dtype or x.dtype.kind != "f"):
        settings["output_dtype"] = dtype
    if x.flags.c_contiguous or type(axis) is int:
        result: Array = run(op, (x,), None, None, settings)
        return result
    named = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    _require(all(type(each) is int and -x.ndim <= each < x.ndim for each in named))
    axes = [each % x.ndim for each in named]
    order = sorted(range(x.ndim), key=x.strides.__getitem__, reverse=True)
    settings |= {"axes": [order.index(each) for each in axes], "keepdims": True}
    result = run(op, (x.transpose(order),), None, None, settings)
    result = result.transpose([order.index(each) for each in range(x.ndim)])
    return result if keepdims else result.squeeze(tuple(axes))


def _masked(x: Array, where: Any, identity: int) -> Array:
    if where is True:
        return x
    mask = np.broadcast_to(where, x.shape)
    _require(mask.dtype.kind == "b")
    return np.where(mask, x, x.dtype.type(identity))


def _require_unclamped(x: Array, sums: Array) -> None:
    """A sum of integers that overflows is clamped by ONNX, where NumPy's wraps."""
    if sums.dtype.kind != "f" and x.itemsize == sums.itemsize:
        limits = np.iinfo(sums.dtype)
        _require(sums.max() < limits.max and (limits.min == 0 or sums.min() > limits.min))


@_or_else(np.sum)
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
    x, wanted = _typed(_array(a), dtype)
    # Upsweep sums these in 128 bits, to clamp them.
    is_wide = x.itemsize == 8 and wanted.kind != "f"
    if (
        is_wide
        and initial is _ABSENT
        and _suits_numpy(x, _has_long_runs(x, axis), at_any_size=True)
    ):
        add: np.ufunc = np.add
        return add.reduce(x, axis, wanted, out, keepdims=keepdims, where=where)
    result = _reduce("ReduceSum", _masked(x, where, 0), axis, keepdims, wanted)
    _require_unclamped(x, result)
    if initial is not _ABSENT:
        _require(wanted.kind == "f" and isinstance(initial, int | float))
        result += initial
    return _deliver(result, out)


@_or_else(np.prod)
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
    x, wanted = _typed(_array(a), dtype)
    _require(wanted.kind == "f")  # A long product of integers wraps, which ONNX's does not.
    result = _reduce("ReduceProd", _masked(x, where, 1), axis, keepdims, wanted)
    if initial is not _ABSENT:
        _require(isinstance(initial, int | float))
        result *= initial
    return _deliver(result, out)


@_or_else(np.mean)
def mean(
    a: ArrayLike,
    axis: Axes = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """As `numpy.mean`. That of integers is their exact sum, divided once."""
    x = _array(a)
    if where is True and dtype is None and x.dtype.kind != "f":
        sums = _reduce("ReduceSum", x, axis, keepdims, _SUM_TYPES[x.dtype])
        _require_unclamped(x, sums)
        return _deliver(np.asarray(sums / (x.size // sums.size)), out)
    x, wanted = _typed(x, _FLOAT64 if dtype is None and x.dtype.kind != "f" else dtype)
    _require(wanted.kind == "f")
    if where is True:
        return _deliver(_reduce("ReduceMean", x, axis, keepdims, wanted), out)
    wide = np.promote_types(wanted, _FLOAT32)
    sums = _reduce("ReduceSum", _masked(x, where, 0), axis, keepdims, wide)
    counts = _reduce("ReduceSum", np.broadcast_to(where, x.shape), axis, keepdims)
    return _deliver(np.asarray(sums / counts, wanted), out)


def _extremum(
    op: str, theirs: np.ufunc, a: ArrayLike, axis: Axes, out: Array | None, keepdims: bool
) -> Any:
    x = _array(a)
    # Upsweep widens narrow integers to 32 bits, and NumPy does not.
    if _suits_numpy(x, _has_long_runs(x, axis), at_any_size=x.itemsize < 4):
        return theirs.reduce(x, axis, None, out, keepdims=keepdims)
    return _deliver(_reduce(op, x, axis, keepdims), out)


@_or_else(np.min)
def min(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    """As `numpy.min`."""
    _require(initial is _ABSENT and where is True)
    return _extremum("ReduceMin", np.minimum, a, axis, out, keepdims)


@_or_else(np.max)
def max(
    a: ArrayLike,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = _ABSENT,
    where: Any = True,
) -> Any:
    """As `numpy.max`."""
    _require(initial is _ABSENT and where is True)
    return _extremum("ReduceMax", np.maximum, a, axis, out, keepdims)


def _position(
    op: str,
    theirs: Callable[..., Any],
    a: ArrayLike,
    axis: int | None,
    out: Array | None,
    keepdims: bool,
) -> Any:
    x = _array(a)
    # Along any other axis, NumPy first makes a transposed copy.
    if _suits_numpy(x, x.itemsize == 1 or _is_innermost(x, axis), at_any_size=x.itemsize < 4):
        return theirs(x, axis, out, keepdims=keepdims)
    if axis is not None:
        return _deliver(run(op, (x,), None, None, {"axis": axis, "keepdims": keepdims}), out)
    found = run(op, (x.ravel(),), None, None, {"keepdims": False})
    return _deliver(found.reshape((1,) * x.ndim) if keepdims else found, out)


@_or_else(np.argmax)
def argmax(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.argmax`."""
    return _position("ArgMax", np.ndarray.argmax, a, axis, out, keepdims)


@_or_else(np.argmin)
def argmin(
    a: ArrayLike, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Any:
    """As `numpy.argmin`."""
    return _position("ArgMin", np.ndarray.argmin, a, axis, out, keepdims)


@_or_else(np.bincount)
def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Any:
    """As `numpy.bincount`."""
    indices = _array(x)
    _require(indices.ndim == 1 and indices.dtype.kind in "iu" and type(minlength) is int)
    # As unsigned, a negative index is the greatest, so one pass finds both.
    greatest = int(_reduce("ReduceMax", indices.view(f"u{indices.itemsize}"), 0, False))
    value_bits = 8 * indices.itemsize - (indices.dtype.kind == "i")
    _require(greatest < 2**value_bits and greatest < 2**48 and minlength >= 0)
    if weights is None:
        updates = np.array(1, np.int32 if indices.size < 2**31 else _INT64)
    else:
        updates = _array(weights).astype(_FLOAT64, copy=False)
        _require(updates.shape == indices.shape)
    counts = np.zeros(greatest + 1 if greatest >= minlength else minlength, updates.dtype)
    run("ScatterElements", (counts, indices, updates), counts, None, {"reduction": "add"})
    return counts.astype(_INT64, copy=False) if weights is None else counts


@_or_else(np.add.at)
def add_at(a: Array, indices: Any, b: ArrayLike, /) -> None:
    """As `numpy.add.at`: `a[indices] += b`, where an index may be repeated."""
    _require(type(a) is np.ndarray)
    data = _array(a)
    _require(type(b) in (np.ndarray, bool, int, float, list) or isinstance(b, np.generic))
    values: Any = np.asarray(b)
    _require(np.result_type(data, b if type(b) in (bool, int, float) else values) == data.dtype)
    parts = [_array(each) for each in (indices if isinstance(indices, tuple) else (indices,))]
    _require(parts and all(each.dtype.kind in "iu" and each.dtype != _UINT64 for each in parts))
    tuples = parts[0][..., None] if len(parts) == 1 else np.stack(np.broadcast_arrays(*parts), -1)
    updates = values.astype(data.dtype, copy=False)
    run("ScatterND", (data, tuples, updates), data, None, {"reduction": "add"})


@_or_else(np.add.reduceat)
def add_reduceat(
    array: ArrayLike,
    /,
    indices: ArrayLike,
    axis: int = 0,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
) -> Any:
    """As `numpy.add.reduceat`: so an index that equals the next gives its element, and not 0."""
    x, wanted = _typed(_array(array), dtype)
    starts = _array(indices)
    _require(starts.ndim == 1 and starts.dtype.kind == "i")
    length, first = x.shape[axis], starts.item(0)
    if wanted.kind != "f":
        # Upsweep sums 64-bit integers in 128 bits, and makes a call for each short segment.
        is_faster = x.itemsize == 8 or length < _LONG_RUN * starts.size
        if _suits_numpy(x, _is_innermost(x, axis), at_any_size=is_faster):
            return np.add.reduceat(x, starts, axis, wanted, out)
    _require(0 <= first <= starts.item(-1) < length)
    offsets = np.empty(starts.size + 2, _INT64)
    offsets[0], offsets[1:-1], offsets[-1] = 0, starts, length
    settings = {"axis": axis, "reduction": "sum", "output_dtype": wanted}
    sums = run("SegmentReduce", (x, offsets if first else offsets[1:]), None, None, settings)
    _require_unclamped(x, sums)
    leading = (slice(None),) * (axis % x.ndim)
    if first:
        sums = sums[(*leading, slice(1, None))]
    (empty,) = (starts[:-1] == starts[1:]).nonzero()
    if empty.size:
        sums[(*leading, empty)] = x[(*leading, starts[empty])]
    return _deliver(sums, out)
