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
        """What tells an array's elements from others, if it needs `dense_copy`."""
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
    def new_array(self, shape: tuple[int, ...], dtype: str) -> tuple[object, Tensor]:
        """An array of the library, and a Tensor over it."""

    def new_result(self, shape: tuple[int, ...], dtype: str) -> Tensor:
        array, tensor = self.new_array(shape, dtype)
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

    def strided_view(self, value: Any) -> object | None:
        if not _torch.is_torch_tensor(value) or value.is_contiguous():
            return None
        flags = value.requires_grad, value.is_neg()
        return value.data_ptr(), value.shape, value.stride(), value.dtype, flags

    def dense_copy(self, value: Any) -> Any:
        return value.contiguous()

    def new_array(self, shape: tuple[int, ...], dtype: str) -> tuple[object, Tensor]:
        array = self.leader.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
        return array, _native.borrow_exchanged(self.api, array)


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
        if not isinstance(value, self.cupy.ndarray) or value.flags.c_contiguous:
            return None
        return value.data.ptr, value.shape, value.strides, value.dtype

    def dense_copy(self, value: Any) -> Any:
        return value.copy(order="C")

    def new_array(self, shape: tuple[int, ...], dtype: str) -> tuple[object, Tensor]:
        with self.leader.device:
            array = self.cupy.empty(shape, _native.known_dtype(dtype))
        return array, self.borrow(array, True)


def call_led_by(leader: Any) -> Call:
    if _torch.is_torch_tensor(leader) and hasattr(leader, "__dlpack_c_exchange_api__"):
        return TorchCall(leader)
    if isinstance(leader, getattr(sys.modules.get("cupy"), "ndarray", ())):
        return CupyCall(leader)
    return Call(leader)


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
