"""Turns all that a caller may pass into what the library borrows: plain arrays, and tensors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from types import MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native, _torch
from ._literals import cast_literal, is_literal, natural_type
from ._native import Tensor, UnsupportedError

if TYPE_CHECKING:
    from ._types import Array, DeviceLike

INDEX_PORTS = ("indices", "offsets")
HOST_DEVICES = (1, 3, 11)  # DLPack's CPU, and the pinned host memory of CUDA and of ROCm.


def is_dlpack(value: object) -> bool:
    return hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray | Tensor)


def export(value: Any, to_write: bool) -> Array:
    try:
        capsule = value.__dlpack__(max_version=(1, 0), **({"copy": False} if to_write else {}))
    except TypeError:  # A producer from before DLPack 1.0.
        capsule = value.__dlpack__()
    return _native.from_dlpack(capsule, to_write)


def from_dlpack(value: Any, to_write: bool) -> Array:
    if value.__dlpack_device__()[0] not in HOST_DEVICES:
        raise ValueError("it is not in host memory; move it to the CPU first")
    if _torch.is_torch_tensor(value):
        _torch.check_exportable(value, to_write)
    array = export(value, to_write)
    # Before DLPack 1.0 a producer cannot say that it copies, but two copies have two addresses.
    if to_write and array.size and not np.may_share_memory(array, export(value, to_write)):
        raise ValueError("it exports a copy of its memory, so it would be left unwritten")
    return array


def as_array(name: str, value: object, to_write: bool = False) -> Array:
    """An array of a type that the library has, over the value's own memory if it has any."""
    try:
        if type(value) is not np.ndarray and isinstance(value, np.ma.MaskedArray):
            raise TypeError("its mask would be ignored; use its filled()")
        array = from_dlpack(value, to_write) if is_dlpack(value) else np.asarray(value)
        _native.known_dtype(array.dtype)
    except (TypeError, ValueError, BufferError, RuntimeError) as error:
        kind = ValueError if isinstance(error, ValueError) else TypeError
        raise kind(f"{name} cannot be this {type(value).__name__}: {error}") from None
    return array


def plain(array: Array, to_write: bool = False) -> Array:
    """The array itself if the library can borrow it, and otherwise a copy."""
    if not array.dtype.isnative:
        array = array.byteswap().view(array.dtype.newbyteorder())
    return array if _native.can_borrow(array, to_write) else array.copy(order="C")


@_torch.untraced
def plain_array(values: object, for_gpu: bool) -> Array:
    """For `Device.upload`, which cannot know whether float64 arithmetic will be asked of a GPU."""
    array = plain(as_array("values", values))
    if not is_literal(values):
        return array
    dtype = natural_type([(values, array)], floats_only=False)
    narrowed = for_gpu and dtype == np.float64
    return cast_literal("values", values, array, np.dtype(np.float32) if narrowed else dtype)


class Inputs:
    """A call's inputs. All but indices and offsets have one type, which literals take too."""

    def __init__(self, op: str, given: Sequence[object]) -> None:
        self.op = op
        self.names = _native.input_names(op)[: len(given)]
        self.typed: dict[str, Array | Tensor] = {}
        self.literals: dict[str, tuple[object, Array]] = {}
        for name, value in zip(self.names, given, strict=True):
            if isinstance(value, Tensor):
                self.typed[name] = value
            elif not is_literal(value):
                self.typed[name] = plain(as_array(name, value))
            elif name in INDEX_PORTS:
                self.typed[name] = self.literal_indices(name, value)
            else:
                self.literals[name] = value, plain(as_array(name, value))

    @staticmethod
    def literal_indices(name: str, value: object) -> Array:
        array = plain(as_array(name, value))
        if array.dtype.kind == "b":
            raise TypeError(f"{name} holds bool values, but must hold integers")
        return cast_literal(name, value, array, np.dtype(np.int64))

    def stated_type(
        self, outs: Sequence[Array | Tensor], output_dtype: Any
    ) -> np.dtype[Any] | None:
        """The type of the first input, or else output, that has one."""
        typed = [each for name, each in self.typed.items() if name not in INDEX_PORTS] + [*outs]
        if typed:
            return typed[0].dtype
        return None if output_dtype is None else _native.known_dtype(output_dtype)

    def natural_type(self, settings: Mapping[str, object]) -> np.dtype[Any]:
        floats_only = not _native.takes_integers(self.op, settings)
        return natural_type([*self.literals.values()], floats_only)

    def converted(self, dtype: np.dtype[Any]) -> tuple[Array | Tensor, ...]:
        return tuple(
            self.typed[name]
            if name in self.typed
            else cast_literal(name, *self.literals[name], dtype)
            for name in self.names
        )


def run(
    inputs: Inputs,
    outs: tuple[Array | Tensor, ...],
    device: DeviceLike,
    settings: Mapping[str, object],
    new_result: object = None,
) -> Any:
    def run_as(dtype: np.dtype[Any]) -> Any:
        outputs = outs or new_result
        return _native.call(inputs.op, inputs.converted(dtype), outputs, device, settings)

    gives_positions = "select_last_index" in settings  # Their type says nothing of the input's.
    stated = inputs.stated_type(() if gives_positions else outs, settings.get("output_dtype"))
    if stated is not None:
        return run_as(stated)
    natural = inputs.natural_type(settings)
    try:
        return run_as(natural)
    except UnsupportedError:
        if natural != np.float64:
            raise
    # The caller never asked for float64, in which this device cannot compute.
    return run_as(np.dtype(np.float32))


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
    array = as_array("out", value, to_write=True)
    if not array.flags.writeable:
        raise ValueError("out is read-only")
    if overlaps_itself(array):
        raise ValueError("out is broadcast or overlaps itself, so its elements share memory")
    return array


def as_destinations(names: Sequence[str], outs: Sequence[object]) -> list[Array | Tensor]:
    if len(outs) != len(names):
        wanted = "one array" if len(names) == 1 else f"a tuple ({', '.join(names)})"
        raise TypeError(f"out must be {wanted}")
    destinations = [as_destination(each) for each in outs]
    arrays = [each for each in destinations if not isinstance(each, Tensor)]
    # The library checks overlap too, but sees only copies of arrays with gaps.
    if len(arrays) == 2 and np.shares_memory(arrays[0], arrays[1]):
        raise ValueError(f"{' and '.join(names)} overlap in out")
    return destinations


def convert_and_call(
    op: str,
    given: tuple[object, ...],
    out: Any,
    device: DeviceLike,
    settings: Mapping[str, object],
) -> Any:
    inputs = Inputs(op, given)
    if out is None or isinstance(out, MethodType):
        return run(inputs, (), device, settings, out)

    outs = out if isinstance(out, tuple) else (out,)
    destinations = as_destinations(_native.output_names(op, settings), outs)
    written = tuple(
        each if isinstance(each, Tensor) else plain(each, to_write=True) for each in destinations
    )
    watched = [each for each in outs if _torch.is_torch_tensor(each)]
    try:
        run(inputs, written, device, settings)
        for destination, result in zip(destinations, written, strict=True):
            if result is not destination and not isinstance(destination, Tensor):
                destination[...] = result
    except (TypeError, ValueError):
        watched = []  # Nothing has run. After any other error, `out` may be partly written.
        raise
    finally:
        for tensor in watched:
            _torch.mark_written(tensor)
    return outs if len(outs) > 1 else outs[0]
