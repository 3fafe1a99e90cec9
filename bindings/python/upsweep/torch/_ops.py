"""The operators in `torch.ops.upsweep`, with what compilers need to know of their results.

Their tensors have an axis, and `dim` is not negative. _gradients.py gives them backward passes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import _C, Tensor
from torch.autograd import forward_ad, profiler
from torch.compiler import is_dynamo_compiling
from torch.utils._device import DeviceContext

from . import _kernels as kernels
from ._checks import FLOATS, widened

library = torch.library.Library("upsweep", "DEF")
BAD_LENGTHS = "lengths must not be negative, and must sum to data.size(axis)"


def only_sets_device() -> bool:
    """Whether the only mode is that of `set_default_device`, which has no effect on our calls."""
    modes = _C._len_torch_function_stack()
    return bool(modes == 1 and type(_C._get_function_stack_at(0)) is DeviceContext)


def is_eager() -> bool:
    """Whether nothing traces or watches operators, so that a call may skip the dispatcher."""
    return not (
        is_dynamo_compiling()  # Other compilers have a mode, and tensors of their own.
        or forward_ad._current_level >= 0
        or _C._len_torch_dispatch_stack()
        or (_C._is_torch_function_mode_enabled() and not only_sets_device())
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or profiler._is_profiler_enabled
    )


def define(
    schema: str,
    fake: Callable[..., Any],
    wrapped: Callable[..., Any] | None = None,
    traced: Callable[..., Any] | None = None,
) -> Callable[..., Any]:
    """Returns a function that calls the operator, or where it can, the kernel of that name.

    The dispatcher, which costs more than a small call, runs `wrapped` or else that kernel.
    `torch.jit.trace` would take a size for a constant, so an operator with one gives it `traced`.
    """
    name = library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    op, kernel = getattr(torch.ops.upsweep, name).default, getattr(kernels, name, None)
    for device in ("CPU", "CUDA"):
        library.impl(name, wrapped or kernel, device)
    torch.library.register_fake(f"upsweep::{name}", fake, lib=library)
    attempt = getattr(kernel, "attempt", None)

    def call(*arguments: Any) -> Any:
        result = attempt(arguments) if is_eager() and attempt is not None else None
        if result is not None:
            return result
        return traced(*arguments) if traced and torch.jit.is_tracing() else op(*arguments)

    return call


def empty(x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return torch.empty_like(x, dtype=dtype, memory_format=torch.contiguous_format)


def empty_along(x: Tensor, dims: Sequence[int], extent: int, dtype: torch.dtype | None) -> Tensor:
    return x.new_empty([extent if d in dims else n for d, n in enumerate(x.shape)], dtype=dtype)


def like_first(x: Tensor, *_: object) -> Tensor:
    return empty(x)


def define_scan(name: str) -> Any:
    return define(
        f"{name}(Tensor x, int dim, Tensor? offsets, bool reverse, ScalarType dtype) -> Tensor",
        lambda x, dim, offsets, reverse, dtype: empty(x, dtype),
    )


def define_extrema(name: str) -> Any:
    return define(
        f"{name}(Tensor x, int dim, Tensor? offsets) -> (Tensor, Tensor)",
        lambda x, dim, offsets: (empty(x), empty(x, torch.int64)),
    )


def define_reduction(name: str) -> Any:
    def fake(x: Tensor, dims: Sequence[int], keepdim: bool, dtype: torch.dtype) -> Tensor:
        if keepdim:
            return empty_along(x, dims, 1, dtype)
        return x.new_empty([n for d, n in enumerate(x.shape) if d not in dims], dtype=dtype)

    return define(f"{name}(Tensor x, int[] dims, bool keepdim, ScalarType dtype) -> Tensor", fake)


def with_torch_errors(kernel: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
    """PyTorch words the error for a bad index, once our kernel has found that there is one."""

    def checked(x: Tensor, dim: int, index: Tensor, src: Tensor, *more: object) -> Any:
        try:
            return kernel(x, dim, index, src, *more)
        except IndexError:
            if x.is_cpu:
                theirs(x, dim, index, src)
            raise

    return checked


def scaled(source: Tensor, alpha: float) -> Tensor:
    if alpha == 1:
        return source
    if source.dtype is torch.bool:
        return source & bool(alpha)
    return source * (alpha if source.dtype in FLOATS else int(alpha))


def add_scaled(
    x: Tensor, dim: int, index: Tensor, src: Tensor, alpha: float, out: Tensor | None = None
) -> Any:
    if not kernels.take_options(x):
        src, alpha = scaled(src, alpha), 1
    return kernels.index_add(x, dim, index, src, float(alpha), out=out)


def final_states(b: Tensor, dim: int, offsets: Tensor | None) -> Tensor:
    if offsets is not None:
        return empty_along(b, (dim,), offsets.shape[0] - 1, None)
    return b.new_empty([n for d, n in enumerate(b.shape) if d != dim])


def offsets_of(lengths: Tensor) -> Tensor:
    """Along the last dimension."""
    padded = torch.nn.functional.pad(lengths, (1, 0))
    offsets: Tensor = cumsum(padded, lengths.dim() - 1, None, False, torch.int64)
    return offsets


def with_initial(result: Tensor, lengths: Tensor, reduce: str, initial: float) -> Tensor:
    """`lengths` has the leading dimensions of `result`, as far as that of the segments."""
    if reduce == "sum":
        return result + initial
    if reduce == "prod":
        return result * initial
    if reduce != "mean":
        return result.clamp(min=initial) if reduce == "max" else result.clamp(max=initial)
    # PyTorch adds it to the sum, but does not count it.
    lengths = lengths.reshape(*lengths.shape, *[1] * (result.dim() - lengths.dim()))
    share = widened(result).new_ones(()) * initial / lengths.clamp(min=1)
    return (widened(result).where(lengths > 0, 0) + share).to(result.dtype)


def reduce_segments(
    x: Tensor,
    dim: int,
    offsets: Tensor,
    reduce: str,
    allows_margins: bool,
    by_lengths: bool,
    initial: float | None,
) -> Any:
    """Margins are rows at both ends of the axis that lie in no segment."""
    # On CUDA, reading the offsets would wait for the device, so there the kernels see to this.
    if x.is_cpu and (allows_margins or by_lengths):
        offsets = offsets_of(offsets) if by_lengths else offsets
        first, last, length = int(offsets[0]), int(offsets[-1]), x.shape[dim]
        rises = first >= 0 and last <= length and bool(offsets.diff().ge(0).all())
        if by_lengths and not (rises and (allows_margins or last == length)):
            raise RuntimeError(BAD_LENGTHS)
        if not rises:
            raise IndexError(
                f"offsets run from {first} to {last}, but must rise within 0 to {length}, and "
                "never fall"
            )
        by_lengths = False
        x, offsets = x.narrow(dim, first, last - first), offsets - first if first else offsets
    arguments = x, dim, offsets, reduce, allows_margins, by_lengths
    if initial is None or x.is_cuda:
        return kernels.segment_reduce(*arguments, initial)
    lengths = offsets.diff().view(*[1] * dim, offsets.shape[0] - 1)
    return with_initial(kernels.segment_reduce(*arguments, None), lengths, reduce, initial)


cumsum, cumprod, logcumsumexp = map(define_scan, ("cumsum", "cumprod", "logcumsumexp"))
cummax, cummin = map(define_extrema, ("cummax", "cummin"))
linear_scan = define(
    "linear_scan(Tensor? a, Tensor b, Tensor? initial, int dim, Tensor? offsets, bool reverse,"
    " float a_number, float initial_number) -> (Tensor, Tensor)",
    lambda a, b, initial, dim, offsets, *_: (empty(b), final_states(b, dim, offsets)),
)

sum, mean, prod = map(define_reduction, ("sum", "mean", "prod"))
# With `by_lengths`, `offsets` holds the length of each segment instead.
segment_reduce = define(
    "segment_reduce(Tensor x, int dim, Tensor offsets, str reduce, bool allows_margins,"
    " bool by_lengths, float? initial) -> Tensor",
    lambda x, dim, offsets, reduce, allows_margins, by_lengths, initial: empty_along(
        x, (dim,), offsets.shape[0] - (0 if by_lengths else 1), None
    ),
    reduce_segments,
)

index_add = define(
    "index_add(Tensor x, int dim, Tensor index, Tensor src, float alpha) -> Tensor",
    like_first,
    with_torch_errors(add_scaled, torch.index_add),
)
scatter_add = define(
    "scatter_add(Tensor x, int dim, Tensor index, Tensor src) -> Tensor",
    like_first,
    with_torch_errors(kernels.scatter_add, torch.scatter_add),
)

index_select = define(
    "index_select(Tensor x, int dim, Tensor index) -> Tensor",
    lambda x, dim, index: empty_along(x, (dim,), index.shape[0], None),
)
gather = define(
    "gather(Tensor x, int dim, Tensor index) -> Tensor",
    lambda x, dim, index: empty(index, x.dtype),
)
