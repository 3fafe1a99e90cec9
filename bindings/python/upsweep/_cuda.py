"""Calls on other libraries' CUDA arrays, which are used where they lie, on that library's stream.

No library is imported here: only a program that has one can pass its arrays.
"""

from __future__ import annotations

import abc
import sys
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native, _torch
from ._native import Tensor

if TYPE_CHECKING:
    from ._types import DeviceLike

Extents = tuple[int, ...]

CUDA_DEVICES = (2, 13)  # DLPack's CUDA memory, and its managed memory.
DEFAULT_STREAM = 1  # As the array API standard names it.


def is_on_cuda(value: Any) -> bool:
    if _torch.is_torch_tensor(value):
        return bool(value.is_cuda)
    where = None if isinstance(value, Tensor) else getattr(value, "__dlpack_device__", None)
    return where is not None and where()[0] in CUDA_DEVICES


class Unfinished:
    """Keeps arrays alive while queued work uses them, where their library does not know of it."""

    def __init__(self) -> None:
        self.lock = threading.RLock()  # Freeing an array can run any code.
        self.held: list[tuple[Callable[[], bool], object]] = []

    def hold(self, is_finished: Callable[[], bool], arrays: object) -> None:
        with self.lock:
            self.held = [entry for entry in self.held if not entry[0]()] + [(is_finished, arrays)]


unfinished = Unfinished()


class Call:
    """A call that is led by an array of any DLPack producer, such as JAX.

    That protocol tells no stream, so the call runs on the default one, which the producer makes
    wait for the array.
    """

    new_result: Callable[..., Tensor] | None = None
    new_scratch: Callable[..., Tensor] | None = None

    def __init__(self, leader: Any) -> None:
        self.leader = leader
        self.kept: list[object] = []  # Until the call is queued.
        self.written: list[tuple[Any, Any]] = []  # Each output, and the dense array for it.
        self.copies: dict[object, Any] = {}
        self.index, self.stream = self.locate()
        self.foreign: list[object] = []  # Capsules of arrays whose library is on another stream.
        self.waits = False

    def operand(self, value: object, to_write: bool) -> object:
        """A Tensor for a CUDA array, and anything else as it is."""
        if value is not self.leader and not is_on_cuda(value):
            return value
        dense = value
        if (view := self.strided_view(value)) is not None:
            # One copy for each view, so that a call in place is still one.
            if view not in self.copies:
                self.copies[view] = self.dense_copy(value)
            dense = self.copies[view]
        try:
            tensor = self.borrow(dense, to_write)
        except _native.UnsupportedError:
            raise
        except (TypeError, ValueError, BufferError, RuntimeError) as error:
            kind = ValueError if isinstance(error, ValueError) else TypeError
            role = "out" if to_write else "an input"
            raise kind(f"{role} cannot be this {type(value).__name__}: {error}") from None
        self.kept.append(dense)
        if to_write:
            self.written.append((value, dense))
        return tensor

    def number(self, name: str, value: object, like: Tensor) -> object:
        """A Python number as an operand. One that stays on the host makes the call wait."""
        return value

    def finish(self) -> None:
        if self.waits:
            _native.Device.cuda(self.index).synchronize()
        elif self.foreign:
            unfinished.hold(_native.fence(self.index, self.stream), self.foreign)
        for value, dense in self.written:
            if dense is not value:
                value[...] = dense
            elif _torch.is_torch_tensor(value):
                _torch.mark_written(value)

    def locate(self) -> tuple[int, int]:
        """The GPU's index, and the stream."""
        return self.leader.__dlpack_device__()[1], DEFAULT_STREAM

    def borrow(self, value: Any, to_write: bool) -> Tensor:
        if to_write and type(value).__module__.startswith("jax"):
            raise TypeError("JAX arrays cannot be changed")
        if _torch.is_torch_tensor(value):
            _torch.check_exportable(value, to_write)
        stream = self.stream or DEFAULT_STREAM
        try:
            capsule = value.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # A producer from before DLPack 1.0.
            capsule = value.__dlpack__(stream=stream)
        self.foreign.append(capsule)
        # Nothing can make the producer's stream wait for a write, so the host must.
        self.waits = self.waits or to_write
        return _native.borrow_capsule(capsule, to_write)

    def strided_view(self, value: Any) -> object | None:
        """What tells an array's elements from others, if a negative stride calls for a copy."""
        return None

    def dense_copy(self, value: Any) -> Any:
        return value

    def adopt(self, result: Tensor) -> Any:
        """A result as an array of the leader's library, if that can take one."""
        if hasattr(self.leader, "__array_namespace__"):
            return self.leader.__array_namespace__().from_dlpack(result)
        if _torch.is_torch_tensor(self.leader):
            return sys.modules["torch"].from_dlpack(result)
        return result


class LibraryCall(Call, abc.ABC):
    """A call on its library's current stream, with results and scratch from its allocator."""

    def __init__(self, leader: Any) -> None:
        super().__init__(leader)
        self.results: list[object] = []

    @abc.abstractmethod
    def new_array(self, shape: Extents, dtype: str, strides: Extents = ()) -> tuple[Any, Tensor]:
        """An array of the library, and a Tensor over it. No strides stand for row-major ones."""

    def number(self, name: str, value: object, like: Tensor) -> object:
        from ._literals import cast_number  # Not at the top: importing NumPy starts threads.

        array, tensor = self.new_array((), like.dtype.name)
        self.fill(array, cast_number(name, value, like.dtype))
        self.kept.append(array)
        return tensor

    @abc.abstractmethod
    def fill(self, array: Any, value: float) -> None: ...

    def new_result(self, shape: Extents, dtype: str, strides: Extents) -> Tensor:
        array, tensor = self.new_array(shape, dtype, strides)
        self.results.append(array)
        return tensor

    def new_scratch(self, size: int) -> Tensor:
        array, tensor = self.new_array((size,), "uint8")
        self.kept.append(array)
        return tensor

    def adopt(self, result: Tensor) -> Any:
        return self.results.pop(0)


class TorchCall(LibraryCall):
    """Through DLPack's C exchange API, which PyTorch has from 2.10."""

    def locate(self) -> tuple[int, int]:
        _native.use_torch(sys.modules["torch"])  # Later calls can then take the short way.
        self.api = self.leader.__dlpack_c_exchange_api__
        index = self.leader.get_device()
        return index, _native.exchanged_stream(self.api, index)

    def borrow(self, value: Any, to_write: bool) -> Tensor:
        if not _torch.is_torch_tensor(value):
            return super().borrow(value, to_write)
        if value.requires_grad:
            raise TypeError("it requires a gradient; use its detach()")
        _torch.check_exportable(value, to_write)
        return _native.borrow_exchanged(self.api, value)

    def new_array(self, shape: Extents, dtype: str, strides: Extents = ()) -> tuple[Any, Tensor]:
        dtype = getattr(sys.modules["torch"], dtype)
        if strides:
            array = self.leader.new_empty_strided(shape, strides, dtype=dtype)
        else:
            array = self.leader.new_empty(shape, dtype=dtype)
        return array, _native.borrow_exchanged(self.api, array)

    def fill(self, array: Any, value: float) -> None:
        array.fill_(value)


class CupyCall(LibraryCall):
    def locate(self) -> tuple[int, int]:
        self.cupy = sys.modules["cupy"]
        index = self.leader.device.id
        return index, self.cupy.cuda.get_current_stream(index).ptr

    def borrow(self, value: Any, to_write: bool) -> Tensor:
        if not isinstance(value, self.cupy.ndarray):
            return super().borrow(value, to_write)
        return _native.borrow_capsule(value.__dlpack__(stream=-1), to_write)

    def strided_view(self, value: Any) -> object | None:
        if not isinstance(value, self.cupy.ndarray) or min(value.strides, default=0) >= 0:
            return None
        return value.data.ptr, value.shape, value.strides, value.dtype

    def dense_copy(self, value: Any) -> Any:
        return value.copy(order="C")

    def new_array(self, shape: Extents, dtype: str, strides: Extents = ()) -> tuple[Any, Tensor]:
        with self.leader.device:
            array = self.cupy.empty(shape, _native.known_dtype(dtype))
        if strides:
            in_bytes = tuple(stride * array.itemsize for stride in strides)
            array = self.cupy.ndarray(shape, array.dtype, array.data, in_bytes)
        return array, self.borrow(array, True)

    def fill(self, array: Any, value: float) -> None:
        with self.leader.device:
            array.fill(value)


def call_led_by(leader: Any) -> Call:
    if _torch.is_torch_tensor(leader) and hasattr(leader, "__dlpack_c_exchange_api__"):
        return TorchCall(leader)
    if isinstance(leader, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CupyCall(leader)
    return Call(leader)


def with_numbers(call: Call, names: list[str], inputs: tuple[object, ...]) -> tuple[object, ...]:
    """Gives the numbers among the inputs the type of the values that they go with."""
    named = dict(zip(names, inputs, strict=False))
    values = {name: each for name, each in named.items() if name not in ("indices", "offsets")}
    like = next((each for each in values.values() if isinstance(each, Tensor)), None)
    for name, value in values.items():
        if like is not None and type(value) in (bool, int, float):
            named[name] = call.number(name, value, like)
    return tuple(named.values())


def call_on_cuda(
    leader: object,
    name: str,
    inputs: tuple[object, ...],
    out: Any,
    device: DeviceLike,
    settings: Mapping[str, object],
    run: Callable[..., Any],
) -> Any:
    """`run` takes the last five arguments, with Tensors in place of the CUDA arrays."""
    call = call_led_by(leader)
    tensors = tuple([call.operand(value, False) for value in inputs])
    if any(type(value) in (bool, int, float) for value in inputs):
        tensors = with_numbers(call, _native.input_names(name), tensors)
    if out is None:
        outputs: object = call.new_result
    elif isinstance(out, tuple):
        outputs = tuple([call.operand(value, True) for value in out])
    else:
        outputs = call.operand(out, True)
    result = _native.on_stream(
        call.index,
        call.stream,
        call.new_scratch,
        lambda: run(name, tensors, outputs, device, settings),
    )
    call.finish()
    if out is not None:
        return out
    return tuple(map(call.adopt, result)) if type(result) is tuple else call.adopt(result)
