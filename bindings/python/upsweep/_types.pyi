"""Types for annotations. They exist only for checkers, so that importing needs no NumPy."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, SupportsIndex, TypeAlias, TypedDict, TypeVar, overload

from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import Unpack

from ._native import Device, Tensor

class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

Array: TypeAlias = NDArray[Any]
Host: TypeAlias = ArrayLike | SupportsDLPack
Operand: TypeAlias = Host | Tensor
Writable: TypeAlias = Array | SupportsDLPack | Tensor
Out = TypeVar("Out", bound=Writable)
OutPair = TypeVar("OutPair", bound=tuple[Writable, Writable])

Axes: TypeAlias = SupportsIndex | Sequence[SupportsIndex] | Array | None
BackendName: TypeAlias = Literal["cpu", "webgpu", "reference", "cuda"]
DeviceLike: TypeAlias = BackendName | Device | None
Order: TypeAlias = Literal["parallel", "serial"]
Reduction: TypeAlias = Literal["none", "add", "mul", "max", "min", "mean"]
SegmentReduction: TypeAlias = Literal["sum", "prod", "mean", "min", "max", "logsumexp"]

class Options(TypedDict, total=False):
    order: Order
    device: DeviceLike

class RunningOptions(Options, total=False):
    offsets: Operand | None
    exclusive: bool
    reverse: bool

class CumulativeOptions(RunningOptions, total=False):
    output_dtype: DTypeLike | None

class ScanOptions(Options, total=False):
    axis: SupportsIndex
    offsets: Operand | None
    reverse: bool
    flip_output: bool
    output_dtype: DTypeLike | None

class ScatterNdOptions(Options, total=False):
    reduction: Reduction
    unique_indices: bool

class ScatterElementsOptions(ScatterNdOptions, total=False):
    axis: SupportsIndex

class ReduceOptions(Options, total=False):
    keepdims: bool
    noop_with_empty_axes: bool
    output_dtype: DTypeLike | None

class PositionOptions(TypedDict, total=False):
    keepdims: bool
    select_last_index: bool
    device: DeviceLike

class SegmentOptions(Options, total=False):
    axis: SupportsIndex
    output_dtype: DTypeLike | None

class Cumulative(Protocol):
    @overload
    def __call__(
        self,
        x: Host,
        axis: SupportsIndex = 0,
        *,
        out: None = None,
        **options: Unpack[CumulativeOptions],
    ) -> Array: ...
    @overload
    def __call__(
        self,
        x: Tensor,
        axis: SupportsIndex = 0,
        *,
        out: None = None,
        **options: Unpack[CumulativeOptions],
    ) -> Tensor: ...
    @overload
    def __call__(
        self, x: Operand, axis: SupportsIndex = 0, *, out: Out, **options: Unpack[CumulativeOptions]
    ) -> Out: ...

class Reduce(Protocol):
    @overload
    def __call__(
        self, x: Host, axes: Axes = None, *, out: None = None, **options: Unpack[ReduceOptions]
    ) -> Array: ...
    @overload
    def __call__(
        self, x: Tensor, axes: Axes = None, *, out: None = None, **options: Unpack[ReduceOptions]
    ) -> Tensor: ...
    @overload
    def __call__(
        self, x: Operand, axes: Axes = None, *, out: Out, **options: Unpack[ReduceOptions]
    ) -> Out: ...

class CumulativeExtremum(Protocol):
    @overload
    def __call__(
        self,
        x: Host,
        axis: SupportsIndex = 0,
        *,
        positions: Literal[False] = False,
        out: None = None,
        **options: Unpack[RunningOptions],
    ) -> Array: ...
    @overload
    def __call__(
        self,
        x: Host,
        axis: SupportsIndex = 0,
        *,
        positions: Literal[True],
        out: None = None,
        **options: Unpack[RunningOptions],
    ) -> tuple[Array, Array]: ...
    @overload
    def __call__(
        self,
        x: Tensor,
        axis: SupportsIndex = 0,
        *,
        positions: Literal[False] = False,
        out: None = None,
        **options: Unpack[RunningOptions],
    ) -> Tensor: ...
    @overload
    def __call__(
        self,
        x: Tensor,
        axis: SupportsIndex = 0,
        *,
        positions: Literal[True],
        out: None = None,
        **options: Unpack[RunningOptions],
    ) -> tuple[Tensor, Tensor]: ...
    @overload
    def __call__(
        self,
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        positions: Literal[False] = False,
        out: Out,
        **options: Unpack[RunningOptions],
    ) -> Out: ...
    @overload
    def __call__(
        self,
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        positions: Literal[True],
        out: OutPair,
        **options: Unpack[RunningOptions],
    ) -> OutPair: ...

class Position(Protocol):
    @overload
    def __call__(
        self,
        x: Host,
        axis: SupportsIndex = 0,
        *,
        out: None = None,
        **options: Unpack[PositionOptions],
    ) -> Array: ...
    @overload
    def __call__(
        self,
        x: Tensor,
        axis: SupportsIndex = 0,
        *,
        out: None = None,
        **options: Unpack[PositionOptions],
    ) -> Tensor: ...
    @overload
    def __call__(
        self, x: Operand, axis: SupportsIndex = 0, *, out: Out, **options: Unpack[PositionOptions]
    ) -> Out: ...
