"""The operators in `torch.ops.upsweep`, with what compilers need to know of their results.

Their arguments are as _kernels.py takes them. _gradients.py gives them their backward passes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import _C, Tensor
from torch.autograd import forward_ad, profiler
from torch.compiler import is_compiling

from . import _kernels as kernels
from ._kernels import run

library = torch.library.Library("upsweep", "DEF")
# By the `id` of each operator, since its hash is slow.
KERNELS: dict[int, Callable[..., Any]] = {}
# The same kernels, for calls that autograd must record.
RECORDED_KERNELS: dict[int, Callable[..., Any]] = {}
PLAIN_TYPES = frozenset((Tensor, torch.nn.Parameter))
OTHER_TYPES = frozenset((int, bool, float, str, list, type(None), torch.dtype))


def call(op: Any, *arguments: Any) -> Any:
    """`op(*arguments)`. The dispatcher costs more than a small call, so it is skipped if idle."""
    if (
        is_compiling()
        or forward_ad._current_level >= 0
        or _C._len_torch_dispatch_stack()
        or _C._is_torch_function_mode_enabled()
        or _C._are_functorch_transforms_active()
        or _C._is_tracing()
        or profiler._is_profiler_enabled
    ):
        return op(*arguments)
    needs_grad = False
    for x in arguments:
        kind = type(x)
        if kind in OTHER_TYPES:
            continue
        # The values of such tensors are not those in their memory.
        if (
            kind not in PLAIN_TYPES
            or x.is_meta
            or x.is_neg()
            or x._is_zerotensor()
            or not _C._has_storage(x)
        ):
            return op(*arguments)
        needs_grad = needs_grad or x.requires_grad
    if needs_grad and _C.is_grad_enabled():
        return RECORDED_KERNELS.get(id(op), op)(*arguments)
    return KERNELS[id(op)](*arguments)


def define(schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> Any:
    name = library.define(schema, tags=(torch.Tag.pt2_compliant_tag,))
    for device in ("CPU", "CUDA"):
        library.impl(name, kernel, device)
    torch.library.register_fake(f"upsweep::{name}", fake, lib=library)
    op = getattr(torch.ops.upsweep, name).default
    KERNELS[id(op)] = kernel
    return op


def empty(x: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return torch.empty_like(x, dtype=dtype, memory_format=torch.contiguous_format)


def empty_along(x: Tensor, dims: Sequence[int], extent: int, dtype: torch.dtype | None) -> Tensor:
    return x.new_empty([extent if d in dims else n for d, n in enumerate(x.shape)], dtype=dtype)


def like_first(x: Tensor, *_: object) -> Tensor:
    return empty(x)


def define_scan(name: str, op: str) -> Any:
    def kernel(
        x: Tensor, dim: int, offsets: Tensor | None, reverse: bool, dtype: torch.dtype
    ) -> Tensor:
        out = None if dtype is x.dtype and dtype.is_floating_point else empty(x, dtype)
        return kernels.scan(op, x, dim, offsets, reverse, out)

    return define(
        f"{name}(Tensor x, int dim, Tensor? offsets, bool reverse, ScalarType dtype) -> Tensor",
        kernel,
        lambda x, dim, offsets, reverse, dtype: empty(x, dtype),
    )


def define_extrema(name: str, op: str) -> Any:
    return define(
        f"{name}(Tensor x, int dim, Tensor? offsets) -> (Tensor, Tensor)",
        lambda x, dim, offsets: kernels.extrema(op, x, dim, offsets),
        lambda x, dim, offsets: (empty(x), empty(x, torch.int64)),
    )


def define_reduction(name: str, op: str) -> Any:
    def kernel(x: Tensor, dims: Sequence[int], keepdim: bool, dtype: torch.dtype) -> Any:
        out = None if dtype is x.dtype else fake(x, dims, keepdim, dtype)
        return run(op, (x,), out, {"axes": dims, "keepdims": keepdim})

    def fake(x: Tensor, dims: Sequence[int], keepdim: bool, dtype: torch.dtype) -> Tensor:
        if keepdim:
            return empty_along(x, dims, 1, dtype)
        return x.new_empty([n for d, n in enumerate(x.shape) if d not in dims], dtype=dtype)

    schema = f"{name}(Tensor x, int[] dims, bool keepdim, ScalarType dtype) -> Tensor"
    return define(schema, kernel, fake)


def with_torch_errors(kernel: Callable[..., Tensor], theirs: Callable[..., Any]) -> Any:
    """PyTorch words the error for a bad index, once our kernel has found that there is one."""

    def checked(*arguments: Any) -> Tensor:
        try:
            return kernel(*arguments)
        except IndexError:
            if arguments[0].is_cpu:
                theirs(*arguments)
            raise

    return checked


def for_segments(x: Tensor, dim: int, offsets: Tensor, dtype: torch.dtype | None = None) -> Tensor:
    return empty_along(x, (dim,), offsets.shape[0] - 1, dtype)


def final_states(b: Tensor, dim: int, offsets: Tensor | None) -> Tensor:
    if offsets is not None:
        return for_segments(b, dim, offsets)
    return b.new_empty([n for d, n in enumerate(b.shape) if d != dim])


def find_in_segments(x: Tensor, dim: int, offsets: Tensor, reduce: str) -> Any:
    settings = {"axis": dim, "reduction": reduce, "positions": True}
    return run("SegmentReduce", (x, offsets), None, settings)


cumsum = define_scan("cumsum", "CumSum")
cumprod = define_scan("cumprod", "CumProd")
logcumsumexp = define_scan("logcumsumexp", "LogCumSumExp")
cummax = define_extrema("cummax", "CumMax")
cummin = define_extrema("cummin", "CumMin")
linear_scan = define(
    "linear_scan(Tensor? a, Tensor b, Tensor? initial, int dim, Tensor? offsets, bool reverse,"
    " float a_number, float initial_number) -> (Tensor, Tensor)",
    kernels.linear_scan,
    lambda a, b, initial, dim, offsets, *_: (empty(b), final_states(b, dim, offsets)),
)

sum = define_reduction("sum", "ReduceSum")
mean = define_reduction("mean", "ReduceMean")
prod = define_reduction("prod", "ReduceProd")
segment_reduce = define(
    "segment_reduce(Tensor x, int dim, Tensor offsets, str reduce, bool covers) -> Tensor",
    kernels.segment_reduce,
    lambda x, dim, offsets, reduce, covers: for_segments(x, dim, offsets),
)
# It has no gradient.
segment_extrema = define(
    "segment_extrema(Tensor x, int dim, Tensor offsets, str reduce) -> (Tensor, Tensor)",
    find_in_segments,
    lambda x, dim, offsets, reduce: (
        for_segments(x, dim, offsets),
        for_segments(x, dim, offsets, torch.int64),
    ),
)

index_add = define(
    "index_add(Tensor x, int dim, Tensor index, Tensor src) -> Tensor",
    with_torch_errors(kernels.index_add, torch.index_add),
    like_first,
)
scatter_add = define(
    "scatter_add(Tensor x, int dim, Tensor index, Tensor src) -> Tensor",
    with_torch_errors(kernels.scatter, torch.scatter_add),
    like_first,
)
scatter_reduce = define(
    "scatter_reduce(Tensor x, int dim, Tensor index, Tensor src, str reduce) -> Tensor",
    with_torch_errors(kernels.scatter, torch.scatter_reduce),
    like_first,
)

# PyTorch's own kernels. They are here so that their backward passes are our scatters.
index_select = define(
    "index_select(Tensor x, int dim, Tensor index) -> Tensor",
    lambda x, dim, index: x.index_select(dim, index).contiguous(),
    lambda x, dim, index: empty_along(x, (dim,), index.shape[0], None),
)
gather = define(
    "gather(Tensor x, int dim, Tensor index) -> Tensor",
    lambda x, dim, index: x.gather(dim, index).contiguous(),
    lambda x, dim, index: empty(index, x.dtype),
)
