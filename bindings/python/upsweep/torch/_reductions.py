"""sum, mean, prod and segment_reduce."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from .._native import TorchKernel
from . import _kernels as kernels
from . import _ops as ops
from ._checks import (
    ALL_TYPES,
    FLOATS,
    deliver,
    has_dim,
    refuse,
    result_type,
    takes,
    takes_segments,
    widens_to,
)
from ._ops import is_eager
from ._segments import joined_lists, without_margins

Dims = int | Sequence[int] | None


def listed(x: Tensor, dim: Dims) -> list[int] | None:
    """None if a dimension is bad, or is named twice."""
    rank = x.dim() or 1
    if type(dim) is int:
        return [dim % rank] if has_dim(x, dim) else None
    dims: list[Any] = [] if dim is None else list(dim) if isinstance(dim, list | tuple) else [dim]
    if not all(has_dim(x, d) for d in dims):
        return None
    found = sorted({d % rank for d in dims})
    return (found or list(range(rank))) if len(found) == len(dims) else None


def attempted(
    kernel: TorchKernel, x: Tensor, dim: Dims, keepdim: bool, out: Tensor | None
) -> Tensor | None:
    """Of one dimension or all, in the type of `x`."""
    dims = [] if dim is None else [dim]
    return kernel.attempt((x, dims, keepdim, None), out) if is_eager() else None


def reduced(op: Any, x: Tensor, dims: list[int], keepdim: bool, dtype: torch.dtype) -> Tensor:
    if not widens_to(x.dtype, dtype):
        x = x.to(dtype)
    if x.dim() == 0:
        return op(x.view(1), dims, False, dtype)
    return op(x, dims, keepdim, dtype)


def sum(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `torch.sum`. A row's bits do not depend on its batch, its strides or its device."""
    if dtype is None and (result := attempted(kernels.sum, input, dim, keepdim, out)) is not None:
        return result
    dims = listed(input, dim) if takes(input) else None
    if dims is None or (wanted := result_type(input, dtype, out, input.is_cuda)) not in ALL_TYPES:
        refuse(torch.sum, input, dim, keepdim, dtype=dtype)
    if wanted not in FLOATS:
        # PyTorch's integers wrap, where ONNX's are clamped. Its own result repeats, being exact.
        return deliver(torch.sum(input, dim, keepdim, dtype=wanted), out)
    return deliver(reduced(ops.sum, input, dims, keepdim, wanted), out)


def mean(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `torch.mean`."""
    if dtype is None and (result := attempted(kernels.mean, input, dim, keepdim, out)) is not None:
        return result
    dims = listed(input, dim) if takes(input) else None
    if dims is None or (dtype or input.dtype) not in FLOATS:
        refuse(torch.mean, input, dim, keepdim, dtype=dtype)
    wanted = result_type(input, dtype, out, False)
    return deliver(reduced(ops.mean, input, dims, keepdim, wanted), out)


def prod(
    input: Tensor,
    dim: int | None = None,
    keepdim: bool = False,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """As `torch.prod`. It overflows only if its result does."""
    may_attempt = dim is not None and dtype is None
    if may_attempt and (result := attempted(kernels.prod, input, dim, keepdim, out)) is not None:
        return result
    given = () if dim is None else (dim, keepdim)
    is_valid = takes(input) and (dim is None or has_dim(input, dim))
    if not is_valid or (wanted := result_type(input, dtype, out, True)) not in ALL_TYPES:
        refuse(torch.prod, input, *given, dtype=dtype)
    if wanted not in FLOATS:  # As in `sum`.
        return deliver(torch.prod(input, *given, dtype=wanted), out)
    if dim is None:
        return deliver(reduced(ops.prod, input.flatten(), [0], False, wanted), out)
    return deliver(reduced(ops.prod, input, [dim % (input.dim() or 1)], keepdim, wanted), out)


def reduce_lists(x: Tensor, offsets: Tensor, reduce: str, initial: float | None = None) -> Tensor:
    """Along the last dimension of `offsets`, which may leave out rows at both ends of x's."""
    if offsets.dim() == 1:
        return ops.segment_reduce(x, 0, offsets, reduce, True, False, initial)
    rows, joined = joined_lists(x, offsets)
    result = ops.segment_reduce(rows, 0, joined, reduce, False, False, initial)
    return without_margins(result, x, offsets)


def reduce_by_lengths(
    x: Tensor, lengths: Tensor, reduce: str, unsafe: bool, initial: float | None
) -> Tensor:
    """Unless it is `unsafe`, each list of lengths must cover its axis."""
    if lengths.dim() == 1:
        return ops.segment_reduce(x, 0, lengths, reduce, unsafe, True, initial)
    offsets = ops.offsets_of(lengths)
    if not unsafe:
        covers = (lengths >= 0).all() & (offsets[..., -1] == x.shape[lengths.dim() - 1]).all()
        torch._assert_async(covers, ops.BAD_LENGTHS)
    return reduce_lists(x, offsets, reduce, initial)


SEGMENT_REDUCTIONS = {name: name for name in ("sum", "prod", "mean", "max", "min")} | {
    "amax": "max",
    "amin": "min",
}


def segment_reduce(
    data: Tensor,
    reduce: str,
    *,
    lengths: Tensor | None = None,
    indices: Tensor | None = None,
    offsets: Tensor | None = None,
    axis: int = 0,
    unsafe: bool = False,
    initial: float | None = None,
) -> Tensor:
    """As `torch.segment_reduce`, at one speed for any mix of lengths.

    Lengths and offsets are checked on the device, so the call does not wait for it.
    """
    by_lengths = offsets is None
    given: Any = lengths if by_lengths else offsets
    ours = SEGMENT_REDUCTIONS.get(reduce)
    may_attempt = axis == 0 and indices is None and is_eager()
    if may_attempt and isinstance(data, Tensor) and data.dtype in FLOATS:
        allows_margins = unsafe or not by_lengths
        result: Tensor | None = kernels.segment_reduce.attempt(
            (data, axis, given, ours, allows_margins, by_lengths, initial)
        )
        if result is not None:
            return result
    if ours is None or indices is not None or not takes_segments(data, axis, given, by_lengths):
        keywords = {"lengths": lengths, "indices": indices, "offsets": offsets, "axis": axis}
        refuse(torch.segment_reduce, data, reduce, **keywords)
    # A compiler would make new code for each number that the operator is given.
    if initial is not None and is_compiling():
        result = segment_reduce(
            data, ours, lengths=lengths, offsets=offsets, axis=axis, unsafe=unsafe
        )
        return ops.with_initial(result, given if by_lengths else given.diff(), ours, initial)
    initial = None if initial is None else float(initial)
    if by_lengths:
        return reduce_by_lengths(data, given, ours, bool(unsafe), initial)
    return reduce_lists(data, given, ours, initial)
