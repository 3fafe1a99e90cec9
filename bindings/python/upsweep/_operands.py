"""Turns all that a caller may pass into what the library borrows: dense arrays, and tensors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._native import Tensor

if TYPE_CHECKING:
    from ._types import Array, DeviceLike

HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and the pinned host memory of CUDA and of ROCm.
LITERALS = (bool, int, float, list, tuple, range)


def from_dlpack(value: Any) -> Array:
    if value.__dlpack_device__()[0] not in HOST_DEVICES:
        raise ValueError("it is not in host memory; move it to the CPU first")
    if hasattr(value, "is_neg") and value.is_neg():  # PyTorch would export it without the sign.
        raise TypeError("it is negated lazily; use its resolve_neg()")
    try:
        capsule = value.__dlpack__(max_version=(1, 0))
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = value.__dlpack__()
    return _native.array_from_dlpack(capsule)


def is_dlpack(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)


def as_array(name: str, value: object) -> Array:
    """An array of a type that the library has, over the value's own memory if it has any."""
    try:
        if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray):
            raise TypeError("its mask would be ignored; use its filled()")
        array = from_dlpack(value) if is_dlpack(value) else np.asarray(value)
        _native.check_dtype(array.dtype)
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} cannot be this {type(value).__name__}: {error}") from None
    return array


def dense(array: Array) -> Array:
    """Copies it only if it is strided, unaligned or byte-swapped."""
    if not array.dtype.isnative:
        array = array.byteswap().view(array.dtype.newbyteorder())
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy(order="C")


def to_upload(values: object) -> Array:
    return dense(as_array("values", values))


def holds_only_integers(objects: Array) -> bool:
    return all(isinstance(item, int | np.integer) for item in objects.flat)


def round_literal(name: str, array: Array, dtype: np.dtype[Any]) -> Array:
    with np.errstate(over="ignore"):
        rounded = array.astype(dtype)
    too_large = array[np.isinf(rounded) & np.isfinite(array)]
    if too_large.size:
        raise ValueError(f"{name} holds {too_large[0]}, which does not fit {dtype}")
    return rounded


def cast_literal(name: str, literal: Any, array: Array, dtype: np.dtype[Any]) -> Array:
    """`array` is the list or number `literal`, in the type that NumPy chose for it."""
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


def own_type(op: str, literals: list[tuple[object, Array | Tensor]]) -> np.dtype[Any]:
    """The type of a call with no array. Each literal comes with what NumPy made of it."""
    filled = [(literal, array) for literal, array in literals if 0 not in array.shape]
    dtype = np.result_type(*(array.dtype for _, array in filled or literals))
    if not _native.takes_integers(op):
        return np.dtype(np.float64) if dtype.kind in "iu" else dtype
    if filled and dtype.kind == "f":
        # NumPy would round a mix of signed and unsigned integers.
        exact = [np.array(literal, object) for literal, _ in filled]
        if all(map(holds_only_integers, exact)):
            largest = max(int(each.max()) for each in exact)
            return np.dtype(np.uint64 if largest >= 2**63 else np.int64)
    return dtype


def convert_inputs(op: str, inputs: tuple[object, ...]) -> tuple[Array | Tensor, ...]:
    """Lists and numbers have no type of their own, so they take that of the other operands."""
    names = _native.port_names(op, outputs=False)
    given = dict(zip(names, inputs, strict=True))
    operands = {
        name: value if isinstance(value, Tensor) else dense(as_array(name, value))
        for name, value in given.items()
    }
    literals = [name for name in names if type(given[name]) in LITERALS]
    if literals:
        values = [name for name in names if name != "indices"]
        typed = [operands[name].dtype for name in values if name not in literals]
        shared = typed[0] if typed else own_type(op, [(given[n], operands[n]) for n in values])
        for name in literals:
            dtype = np.dtype(np.int64) if name == "indices" else shared
            array = np.asarray(operands[name])
            if name == "indices" and array.dtype.kind == "b":
                raise TypeError("indices holds bool values, but must hold integers")
            if array.dtype != dtype:
                operands[name] = cast_literal(name, given[name], array, dtype)
    return tuple(operands.values())


def overlaps_itself(array: Array) -> bool:
    if array.flags.forc:
        return False
    # Shifting two elements alike keeps their distance, so on the first axis where their indices
    # differ, it is enough to compare index 0 with the rest.
    corners = (array[(0,) * axis] for axis in range(array.ndim))
    return any(np.shares_memory(corner[:1], corner[1:]) for corner in corners)


def as_destination(value: object) -> Array | Tensor:
    if isinstance(value, Tensor):
        return value
    if not isinstance(value, np.ndarray) and not is_dlpack(value):
        raise TypeError(f"out is a {type(value).__name__}, but must be an array or a Tensor")
    array = as_array("out", value)
    if not array.flags.writeable:
        raise ValueError("out is read-only")
    if overlaps_itself(array):
        raise ValueError("out is broadcast or overlaps itself, so its elements share memory")
    return array


def convert_and_call(
    op: str,
    inputs: tuple[object, ...],
    out: Any,
    device: DeviceLike,
    settings: Mapping[str, object],
) -> Any:
    operands = convert_inputs(op, inputs)
    if out is None:
        return _native.call(op, operands, None, device, settings)

    names = _native.port_names(op, outputs=True)
    outs = out if isinstance(out, tuple) else (out,)
    if len(outs) != len(names):
        wanted = "one array" if len(names) == 1 else f"a tuple ({', '.join(names)})"
        raise TypeError(f"out must be {wanted}")
    destinations = [as_destination(each) for each in outs]
    arrays = [each for each in destinations if not isinstance(each, Tensor)]
    if len(arrays) == 2 and np.shares_memory(arrays[0], arrays[1]):  # Copies would hide it.
        raise ValueError(f"{' and '.join(names)} overlap in out")
    written = tuple(each if isinstance(each, Tensor) else dense(each) for each in destinations)
    _native.call(op, operands, written, device, settings)
    for destination, result in zip(destinations, written, strict=True):
        if result is not destination and not isinstance(destination, Tensor):
            destination[...] = result
    return outs if len(outs) > 1 else outs[0]
