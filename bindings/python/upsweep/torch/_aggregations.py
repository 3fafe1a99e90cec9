"""The operators behind torch_scatter's functions.

On CUDA each is a kernel of its own, which src/ops/aggregation.hpp describes. Elsewhere, and for a
mean, deviation or logsumexp that starts from `out`, it is composed here of other operators. `x` is
torch_scatter's `src`, `size` is its `dim_size`, `dim` may be negative, and `index` is not yet
broadcast.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from . import _kernels as kernels
from . import _ops as ops
from ._checks import FLOATS, go_together, takes_segments, widened
from ._ops import is_eager
from ._scatter_reduce import count_updates, divided
from ._scatters import scatter_add, scatter_reduce
from ._segments import along, joined_lists, without_margins

# torch_scatter adds this to the divisor of a variance.
VARIANCE_EPSILON = 1e-6


def broadcast(index: Tensor, shape: Sequence[int], dim: int) -> Tensor:
    """A vector lies along `dim`. Any other index has the leading dimensions of `shape`."""
    leading = [1] * (dim % len(shape)) if index.dim() == 1 else []
    trailing = [1] * (len(shape) - index.dim() - len(leading))
    return index.view([*leading, *index.shape, *trailing]).expand(shape)


def resized(shape: Sequence[int], dim: int, size: int) -> list[int]:
    extents = list(shape)
    extents[dim] = size
    return extents


def filled(x: Tensor, dim: int, size: int, value: float) -> Tensor:
    return x.new_full(resized(x.shape, dim, size), value)


def gathered(values: Tensor, dim: int, index: Tensor, shape: Sequence[int]) -> Tensor:
    """The value of each update's destination, for updates of that `shape`."""
    if index.dim() == 1 and index.shape[0] == shape[dim]:
        return ops.index_select(values, dim % len(shape), index)
    return ops.gather(values, dim % len(shape), broadcast(index, shape, dim))


def count_in(result: Tensor, dim: int, index: Tensor) -> Tensor:
    """How many updates each element has had, but at least 1. `index` is broadcast."""
    return count_updates(result, dim % result.dim(), index).clamp(min=1)


def reduced(x: Tensor, dim: int, index: Tensor, start: Tensor, reduce: str) -> Tensor:
    """The sums, products or means. `start` is a term of each, which a mean does not count."""
    if reduce == "add" and index.dim() == 1 and is_eager():
        # The views that broadcast a vector would take longer than a small call.
        sums: Tensor | None = kernels.index_add.attempt((start, dim, index, x, 1))
        if sums is not None:
            return sums
    index = broadcast(index, x.shape, dim)
    if reduce == "add":
        return scatter_add(start, dim, index, x)
    if reduce == "mul":
        return scatter_reduce(start, dim, index, x, "prod")
    totals = scatter_add(widened(start), dim, index, widened(x))
    return divided(totals, count_in(totals, dim, index)).to(x.dtype)


def summed(x: Tensor, dim: int, index: Tensor, size: int) -> Tensor:
    return reduced(x, dim, index, filled(x, dim, size, 0), "add")


def below_greatest(x: Tensor, dim: int, index: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Each element less its group's greatest, and those. The shift cancels, and has no gradient."""
    x = widened(x)
    lowest = filled(x, dim, size, -torch.inf)
    greatest = scatter_reduce(lowest, dim, broadcast(index, x.shape, dim), x.detach(), "amax")
    greatest = greatest.masked_fill(greatest == -torch.inf, 0)
    return x - gathered(greatest, dim, index, x.shape), greatest


def centred(
    x: Tensor, dim: int, index: Tensor, size: int, unbiased: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Each element less its group's mean, over the group's range; the ranges; and their divisors.

    So equal elements deviate by exactly 0, and no square overflows or underflows.
    """
    shifted, spread = below_greatest(x, dim, index, size)[0], broadcast(index, x.shape, dim)
    ranges = -scatter_reduce(filled(shifted, dim, size, 0), dim, spread, shifted.detach(), "amin")
    ranges = ranges.masked_fill(ranges == 0, 1)
    fractions = shifted / gathered(ranges, dim, index, x.shape)
    counts = count_in(ranges, dim, spread)
    means = summed(fractions, dim, index, size) / counts
    divisors = ((counts - 1).clamp(min=1) if unbiased else counts).to(means.dtype)
    return fractions - gathered(means, dim, index, x.shape), ranges, divisors + VARIANCE_EPSILON


def deviation(
    x: Tensor, dim: int, index: Tensor, size: int, unbiased: bool, start: Tensor | None = None
) -> Tensor:
    x = x.to(torch.result_type(x, 1.0))
    deviations, ranges, divisors = centred(x, dim, index, size, unbiased)
    squares = summed(deviations * deviations, dim, index, size)
    if start is not None:
        squares, ranges = squares * ranges * ranges + start, ranges.new_ones(())
    is_zero = squares == 0  # The gradient there is 0, as in `torch.std`.
    roots = (squares.masked_fill(is_zero, 1) / divisors).sqrt().masked_fill(is_zero, 0)
    return (roots * ranges).to(x.dtype)


def logsumexp(
    x: Tensor, dim: int, index: Tensor, size: int, eps: float, start: Tensor | None = None
) -> Tensor:
    shifted, greatest = below_greatest(x, dim, index, size)
    sums = summed(shifted.masked_fill(shifted.isnan(), -torch.inf).exp(), dim, index, size)
    is_empty = (sums == 0) & greatest.isfinite()
    if start is not None:
        sums = sums + (start - greatest).exp()
    result = (sums.masked_fill(is_empty, 1) + eps).log() + greatest
    return result.masked_fill(is_empty, 0).to(x.dtype).nan_to_num()


def softmax(x: Tensor, dim: int, index: Tensor, size: int, is_log: bool, eps: float) -> Tensor:
    shifted = below_greatest(x, dim, index, size)[0]
    weights = shifted.exp()
    sums = summed(weights, dim, index, size)
    if is_log:
        return (shifted - gathered((sums + eps).log(), dim, index, x.shape)).to(x.dtype)
    return (weights / gathered(sums, dim, index, x.shape)).to(x.dtype)


def composed(
    x: Tensor, dim: int, index: Tensor, size: int, reduce: str, eps: float | None
) -> Tensor:
    """Any aggregation but the extrema."""
    if reduce in ("softmax", "log_softmax"):
        return softmax(x, dim, index, size, reduce == "log_softmax", eps or 0)
    if reduce == "logsumexp":
        return logsumexp(x, dim, index, size, eps or 0)
    if reduce in ("std", "sample_std"):
        return deviation(x, dim, index, size, reduce == "sample_std")
    start = filled(x, dim, size, 1 if reduce == "mul" else 0)
    if reduce == "mean" and x.dtype in FLOATS:
        index = broadcast(index, x.shape, dim)
        return scatter_reduce(start, dim, index, x, "mean", include_self=False)
    return reduced(x, dim, index, start, reduce)


def limit_of(dtype: torch.dtype, reduce: str) -> float:
    limits = torch.finfo(dtype) if dtype in FLOATS else torch.iinfo(dtype)
    limit: float = limits.min if reduce == "max" else limits.max
    return limit


def without_nans(x: Tensor, reduce: str) -> Tensor:
    """torch_scatter passes over a NaN, and whatever is beyond its type's finite range."""
    if x.dtype not in FLOATS:
        return x
    limit = limit_of(x.dtype, reduce)
    if reduce == "max":
        return x.nan_to_num(limit, torch.inf, limit)
    return x.nan_to_num(limit, limit, -torch.inf)


def positions_of_extrema(x: Tensor, dim: int, index: Tensor, start: Tensor, reduce: str) -> Tensor:
    """The first of equal elements counts, unless `start` is as good."""
    index = broadcast(index, x.shape, dim)
    # Unlike a finite limit, this infinity beats no start.
    worst = -torch.inf if reduce == "max" else torch.inf
    values = x.detach().nan_to_num(worst, torch.inf, -torch.inf) if x.dtype in FLOATS else x
    best = scatter_reduce(start, dim, index, values, f"a{reduce}")
    length = x.shape[dim]
    narrow = torch.int32 if length < 2**31 else torch.int64
    rows = along(torch.arange(length, dtype=narrow, device=x.device), dim % x.dim(), x)
    rows = rows.where(values == ops.gather(best, dim % x.dim(), index), length)
    first = scatter_reduce(rows.new_full(best.shape, length), dim, index, rows, "amin")
    return first.where(best > start if reduce == "max" else best < start, length).long()


def picked(x: Tensor, dim: int, positions: Tensor, otherwise: Tensor | float) -> Tensor:
    """The element at each position. The gradient then goes to that one alone."""
    length = x.shape[dim]
    if length == 0:
        return torch.where(positions < length, x.sum(dim, keepdim=True, dtype=x.dtype), otherwise)
    is_found = positions < length
    return torch.where(is_found, ops.gather(x, dim % x.dim(), positions * is_found), otherwise)


def composed_extrema(
    x: Tensor, dim: int, index: Tensor, size: int, reduce: str, _: object
) -> tuple[Tensor, Tensor]:
    start = filled(x, dim, size, limit_of(x.dtype, reduce))
    positions = positions_of_extrema(x, dim, index, start, reduce)
    return picked(x, dim, positions, 0), positions


def find_extrema_from(x: Tensor, dim: int, index: Tensor, start: Tensor, reduce: str) -> Any:
    if kernels.take_options(x) and x.numel() and start.numel() and go_together(start, index, x):
        return kernels.extrema_from(x, dim, broadcast(index, x.shape, dim), start, reduce)
    positions = positions_of_extrema(x, dim, index, start, reduce)
    return picked(x.detach(), dim, positions, start).contiguous(), positions.contiguous()


def find_segment_extrema(x: Tensor, dim: int, offsets: Tensor, reduce: str) -> Any:
    """`dim` is the last dimension of `offsets`."""
    if dim == 0 and x.is_cuda and x.numel() and takes_segments(x, dim, offsets, False):
        return kernels.segment_extrema(x, dim, offsets, reduce)
    x, length = x.detach(), x.shape[dim]
    rows, joined = joined_lists(without_nans(x, reduce), offsets)
    best, found = (
        without_margins(each, x, offsets)
        for each in kernels.segment_positions(rows, 0, joined, reduce)
    )
    is_found = (found >= 0) & (best != limit_of(x.dtype, reduce))
    positions = (found % max(length, 1)).where(is_found, length)
    return picked(x, dim, positions, best.where(found >= 0, 0)), positions


def define(name: str, results: str, fake: Callable[..., Any], compose: Callable[..., Any]) -> Any:
    def run(x: Tensor, dim: int, index: Tensor, size: int, reduce: str, eps: float | None) -> Any:
        if kernels.take_options(x) and x.numel() and size > 0 and go_together(x, index, x):
            resized(x.shape, dim, size)  # This and the broadcast raise torch_scatter's errors.
            return getattr(kernels, name)(x, dim, broadcast(index, x.shape, dim), size, reduce, eps)
        made = compose(x.detach(), dim, index, size, reduce, eps)
        return made if isinstance(made, tuple) else made.contiguous()

    arguments = "Tensor x, int dim, Tensor index, SymInt size, str reduce, float? eps"
    return ops.define(f"{name}({arguments}) -> {results}", fake, run, traced=compose)


def like_result(x: Tensor, dim: int, index: Tensor, size: int, reduce: str, *_: object) -> Tensor:
    return x.new_empty(x.shape if reduce.endswith("softmax") else resized(x.shape, dim, size))


def with_positions(values: Tensor) -> tuple[Tensor, Tensor]:
    return values, ops.empty(values, torch.int64)


# The first is for "add" and "mean", whose backward passes need not keep `x`.
aggregate_linear = define("aggregate_linear", "Tensor", like_result, composed)
aggregate = define("aggregate", "Tensor", like_result, composed)
aggregate_extrema = define(
    "aggregate_extrema",
    "(Tensor, Tensor)",
    lambda *arguments: with_positions(like_result(*arguments)),
    composed_extrema,
)
# `start` gets no gradient, as torch_scatter's `out` does not.
extrema_from = ops.define(
    "extrema_from(Tensor x, int dim, Tensor index, Tensor start, str reduce) -> (Tensor, Tensor)",
    lambda x, dim, index, start, reduce: with_positions(ops.empty(start)),
    find_extrema_from,
)
segment_extrema = ops.define(
    "segment_extrema(Tensor x, int dim, Tensor offsets, str reduce) -> (Tensor, Tensor)",
    lambda x, dim, offsets, reduce: with_positions(
        like_result(x, dim, offsets, offsets.shape[-1] - 1, reduce)
    ),
    find_segment_extrema,
)
