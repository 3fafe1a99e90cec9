"""The operators behind scatter_reduce. Their `reduce` is a value of SCATTER_REDUCTIONS."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from . import _kernels as kernels
from . import _ops as ops
from ._checks import FLOATS, widened


def identity_of(reduce: str, dtype: torch.dtype) -> Any:
    if reduce == "mul":
        return 1
    if reduce not in ("max", "min"):
        return 0
    if dtype is torch.bool:
        return reduce == "min"
    if dtype in FLOATS:
        return torch.inf if reduce == "min" else -torch.inf
    return torch.iinfo(dtype).max if reduce == "min" else torch.iinfo(dtype).min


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
    """A mean, of the type of `sums`, which is not one of 16 bits. Integers round down."""
    return sums / counts if sums.dtype in FLOATS else (sums // counts).to(sums.dtype)


def reduce_into(
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
    out: Tensor | None = None,
) -> Any:
    if include_self or kernels.take_options(x):
        return kernels.scatter_reduce(x, dim, index, src, reduce, include_self, out=out)
    if reduce != "mean":
        start = overwritten(x, dim, index, identity_of(reduce, x.dtype))
        return kernels.scatter_reduce(start, dim, index, src, reduce, True, out=out)
    counts = count_updates(x, dim, index)
    # In float32, since the sum may overflow a type that holds the mean.
    sums = kernels.scatter_add(widened(x.masked_fill(counts > 0, 0)), dim, index, widened(src))
    means = divided(sums, counts.clamp(min=1)).to(x.dtype)
    return means if out is None else out.copy_(means)


# The first is for sums and means, whose backward pass keeps only the index. A bad index has the
# same error whatever the reduction.
scatter_linear, scatter_reduce = (
    ops.define(
        f"{name}(Tensor x, int dim, Tensor index, Tensor src, str reduce, bool include_self)"
        " -> Tensor",
        ops.like_first,
        ops.with_torch_errors(reduce_into, torch.scatter_add),
    )
    for name in ("scatter_linear", "scatter_reduce")
)
