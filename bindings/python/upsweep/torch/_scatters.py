"""index_add, scatter_add and scatter_reduce."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from . import _kernels as kernels
from . import _ops as ops
from ._checks import (
    FLOATS,
    HALVES,
    PYTHON_NUMBERS,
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


def scaled(source: Tensor, alpha: float) -> Tensor:
    if alpha == 1:
        return source
    if source.dtype is torch.bool:
        return source & bool(alpha)
    return source * (alpha if source.dtype in FLOATS else int(alpha))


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
    if type(alpha) in PYTHON_NUMBERS and (alpha == 1 or takes(source, FLOATS)) and is_eager():
        result = kernels.index_add.attempt(input, dim, index, scaled(source, alpha))
        if result is not None:
            return deliver(result, out)
    if not takes_index_add(input, dim, index, source):
        refuse(torch.index_add, input, dim, index, source, alpha=alpha)
    x = with_axis(input)
    result = ops.index_add(x, dim % x.dim(), with_axis(index), with_axis(scaled(source, alpha)))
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
    result = kernels.scatter_add.attempt(input, dim, index, src) if is_eager() else None
    if result is not None:
        return deliver(result, out)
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


def identity_of(reduce: str, dtype: torch.dtype) -> Any:
    if reduce == "prod":
        return 1
    if reduce not in ("amax", "amin"):
        return 0
    if dtype is torch.bool:
        return reduce == "amin"
    if dtype in FLOATS:
        return torch.inf if reduce == "amin" else -torch.inf
    return torch.iinfo(dtype).max if reduce == "amin" else torch.iinfo(dtype).min


def without_repeats(x: Tensor, dim: int, index: Tensor) -> tuple[list[int], Tensor]:
    """The shape of `x` and `index`, with extent 1 on each other dimension that `index` repeats."""
    shape = list(x.shape)
    for d, stride in enumerate(index.stride()):
        if stride == 0 and d != dim and index.shape[d] == shape[d] and shape[d] > 0:
            index, shape[d] = index.narrow(d, 0, 1), 1
    return shape, index


def count_updates(x: Tensor, dim: int, index: Tensor) -> Tensor:
    """How many updates each element of `x` gets. It broadcasts where `index` is expanded."""
    shape, index = without_repeats(x, dim, index)
    ones = index.new_ones(()).expand(index.shape)
    return ops.scatter_add(index.new_zeros(shape), dim, index, ones)


def overwritten(x: Tensor, dim: int, index: Tensor, value: Any) -> Tensor:
    """`x`, with `value` in each element that gets an update."""
    shape, distinct = without_repeats(x, dim, index)
    if distinct is index:
        return x.scatter(dim, index, value)
    is_updated = index.new_zeros(shape, dtype=torch.bool).scatter_(dim, distinct, 1)
    return x.masked_fill(is_updated, value)


def divided(sums: Tensor, counts: Tensor) -> Tensor:
    """A mean, of the type of `sums`. Integers round down."""
    if sums.dtype in HALVES:
        return (sums.float() / counts).to(sums.dtype)
    return sums / counts if sums.dtype in FLOATS else (sums // counts).to(sums.dtype)


def reduce_into(
    x: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, include_self: bool
) -> Tensor:
    if not include_self and reduce == "mean":
        counts = count_updates(x, dim, index)
        # In float32, since the sum may overflow a type that holds the mean.
        wide = torch.float32 if x.dtype in HALVES else x.dtype
        sums = ops.scatter_add(x.masked_fill(counts > 0, 0).to(wide), dim, index, src.to(wide))
        return divided(sums, counts.clamp(min=1)).to(x.dtype)
    if not include_self:
        x = overwritten(x, dim, index, identity_of(reduce, x.dtype))
    if reduce == "sum":  # Its backward pass keeps only the index.
        return ops.scatter_add(x, dim, index, src)
    return ops.scatter_reduce(x, dim, index, src, SCATTER_REDUCTIONS[reduce])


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
    if include_self is True and type(reduce) is str and is_eager():
        if reduce == "sum":
            result = kernels.scatter_add.attempt(input, dim, index, src)
        else:
            ours = SCATTER_REDUCTIONS.get(reduce)
            result = kernels.scatter_reduce.attempt(input, dim, index, src, ours)
        if result is not None:
            return deliver(result, out)
    is_taken = takes_scatter(input, dim, index, src)
    if not ((is_taken or takes(input)) and has_reduction(input, reduce)):
        refuse(torch.scatter_reduce, input, dim, index, src, reduce)
    if not is_taken:
        return deliver(leave_to(torch.scatter_reduce, input, dim, index, src, reduce), out)
    result = reduce_into(*fitted(input, dim, index, src), reduce, include_self)
    return deliver(shaped_like(result, input), out)
