"""index_add, scatter_add and scatter_reduce."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _kernels as kernels
from . import _ops as ops
from . import _scatter_reduce as reducing
from ._checks import (
    FLOATS,
    deliver,
    refuse,
    takes,
    takes_index_add,
    takes_scatter,
)
from ._kernels import SCATTER_REDUCTIONS
from ._ops import is_eager


def with_axis(x: Tensor) -> Tensor:
    return x if x.dim() else x.view(1)


def shaped_like(result: Tensor, x: Tensor) -> Tensor:
    return result if x.dim() else result.view(())


def index_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    *,
    alpha: float = 1,
    out: Tensor | None = None,
) -> Tensor:
    """As `torch.index_add`. Floats of 16 bits are summed in float32, and rounded once."""
    result = (
        kernels.index_add.attempt((input, dim, index, source, alpha), out) if is_eager() else None
    )
    if result is not None:
        return result
    if not takes_index_add(input, dim, index, source):
        refuse(torch.index_add, input, dim, index, source, alpha=alpha)
    # A compiler would make new code for each `alpha` that the operator is given.
    x, updates = with_axis(input), with_axis(ops.scaled(source, alpha))
    result = ops.index_add(x, dim % x.dim(), with_axis(index), updates, 1)
    return deliver(shaped_like(result, input), out)


def fitted(x: Tensor, dim: int, index: Tensor, src: Tensor) -> tuple[Tensor, int, Tensor, Tensor]:
    """A scatter's arguments, as the kernels take them."""
    rank = x.dim()
    if not rank or not index.dim() or src.shape != index.shape:
        x, index = with_axis(x), with_axis(index)
        src = with_axis(src)[tuple(slice(n) for n in index.shape)]
    return x, dim % (rank or 1), index, src


def leave_to(
    theirs: Callable[..., Tensor], x: Tensor, dim: int, index: Tensor, *more: Any
) -> Tensor:
    """For a scatter that the kernels do not take. An empty index may have any shape."""
    if not takes(x) or not isinstance(index, Tensor) or index.numel() > 0:
        refuse(theirs, x, dim, index, *more)
    return theirs(x, dim, index, *more)


def scatter_add(
    input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Tensor | None = None
) -> Tensor:
    """As `torch.scatter_add`. Floats of 16 bits are summed in float32, and rounded once."""
    result = kernels.scatter_add.attempt((input, dim, index, src), out) if is_eager() else None
    if result is not None:
        return result
    if (
        torch.is_autocast_enabled()
        and takes(input, FLOATS)
        and takes(src, FLOATS)
        and input.is_cuda
    ):
        dtype = torch.promote_types(input.dtype, src.dtype)
        input, src = input.to(dtype), src.to(dtype)
    if not takes_scatter(input, dim, index, src):
        return deliver(leave_to(torch.scatter_add, input, dim, index, src), out)
    result = ops.scatter_add(*fitted(input, dim, index, src))
    return deliver(shaped_like(result, input), out)


def has_reduction(x: Tensor, reduce: str) -> bool:
    return reduce in SCATTER_REDUCTIONS and not (reduce == "mean" and x.dtype is torch.bool)


def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """As `torch.scatter_reduce`: `reduce` is "sum", "prod", "mean", "amax" or "amin"."""
    is_linear = reduce in ("sum", "mean")
    if type(reduce) is str and is_eager():
        kernel = kernels.scatter_linear if is_linear else kernels.scatter_reduce
        ours = SCATTER_REDUCTIONS.get(reduce)
        result = kernel.attempt((input, dim, index, src, ours, include_self), out)
        if result is not None:
            return result
    is_taken = takes_scatter(input, dim, index, src)
    if not ((is_taken or takes(input)) and has_reduction(input, reduce)):
        refuse(torch.scatter_reduce, input, dim, index, src, reduce)
    if not is_taken:
        return deliver(leave_to(torch.scatter_reduce, input, dim, index, src, reduce), out)
    op = reducing.scatter_linear if is_linear else reducing.scatter_reduce
    result = op(*fitted(input, dim, index, src), SCATTER_REDUCTIONS[reduce], bool(include_self))
    return deliver(shaped_like(result, input), out)
