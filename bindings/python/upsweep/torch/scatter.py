"""The functions of torch_scatter, with its signatures and results, on Upsweep's kernels.

`import upsweep.torch.scatter as torch_scatter` is the whole port. Where a function has `out`, it
starts from the values there, writes the result to it, and returns it.
"""

from __future__ import annotations

import torch
from torch import Tensor

from . import _kernels as kernels
from . import _ops as ops
from ._checks import FLOATS, widened
from ._ops import is_eager
from ._reductions import reduce_lists
from ._scatter_reduce import count_updates, divided
from ._scatters import scatter_add as add_into
from ._scatters import scatter_reduce
from ._segments import along, joined_lists, segment_of, without_margins

__all__ = [
    "gather_coo",
    "gather_csr",
    "scatter",
    "scatter_add",
    "scatter_log_softmax",
    "scatter_logsumexp",
    "scatter_max",
    "scatter_mean",
    "scatter_min",
    "scatter_mul",
    "scatter_softmax",
    "scatter_std",
    "scatter_sum",
    "segment_add_coo",
    "segment_add_csr",
    "segment_coo",
    "segment_csr",
    "segment_max_coo",
    "segment_max_csr",
    "segment_mean_coo",
    "segment_mean_csr",
    "segment_min_coo",
    "segment_min_csr",
    "segment_sum_coo",
    "segment_sum_csr",
]

Extrema = tuple[Tensor, Tensor]


def broadcast(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """A vector lies along `dim`. Any other index has the leading dimensions of `src`."""
    leading = [1] * (dim % src.dim()) if index.dim() == 1 else []
    trailing = [1] * (src.dim() - index.dim() - len(leading))
    return index.view(*leading, *index.shape, *trailing).expand(src.shape)


def _extent(index: Tensor, dim_size: int | None) -> int:
    if dim_size is not None:
        return dim_size
    return int(index.max()) + 1 if index.numel() else 0


def _start(
    src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None, value: float
) -> Tensor:
    if out is not None:
        # A backward pass may need the old values, and `out` is about to be overwritten.
        return out.clone() if src.requires_grad or out.requires_grad else out
    shape = list(src.shape)
    shape[dim] = _extent(index, dim_size)
    return src.new_full(shape, value)


def _finish(result: Tensor, out: Tensor | None) -> Tensor:
    return result if out is None else out.copy_(result)


def _gather(values: Tensor, dim: int, index: Tensor) -> Tensor:
    return ops.gather(values, dim % values.dim(), index)


def _counts(result: Tensor, dim: int, index: Tensor) -> Tensor:
    return count_updates(result, dim % result.dim(), index)


def _limit(dtype: torch.dtype, reduce: str) -> float:
    limits = torch.finfo(dtype) if dtype in FLOATS else torch.iinfo(dtype)
    limit: float = limits.min if reduce == "max" else limits.max
    return limit


def _without_nans(src: Tensor, reduce: str) -> Tensor:
    """torch_scatter passes over a NaN, and whatever is beyond its type's finite range."""
    if src.dtype not in FLOATS:
        return src
    limit = _limit(src.dtype, reduce)
    if reduce == "max":
        return src.nan_to_num(limit, torch.inf, limit)
    return src.nan_to_num(limit, limit, -torch.inf)


def _pick(src: Tensor, dim: int, arg: Tensor, otherwise: Tensor | float) -> Tensor:
    """The element at each position. The gradient then goes to that one alone."""
    length = src.shape[dim]
    if length == 0:
        return torch.where(arg < length, src.sum(dim, keepdim=True, dtype=src.dtype), otherwise)
    return torch.where(arg < length, _gather(src, dim, arg.clamp(max=length - 1)), otherwise)


def _require_floats(name: str, src: Tensor) -> None:
    if not src.is_floating_point():
        raise ValueError(
            f"`{name}` can only be computed over tensors with floating point data types."
        )


# Any index


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    start = _start(src, index, dim, out, dim_size, 0)
    # The views that broadcast a vector would take longer than a launch.
    is_vector = is_eager() and index.dim() == 1
    sums = kernels.index_add.attempt(start, dim, index, src, 1) if is_vector else None
    if sums is None:
        sums = add_into(start, dim, broadcast(index, src, dim), src)
    return _finish(sums, out)


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    start = _start(src, index, dim, out, dim_size, 1)
    return _finish(scatter_reduce(start, dim, broadcast(index, src, dim), src, "prod"), out)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    start = _start(src, index, dim, out, dim_size, 0)
    index = broadcast(index, src, dim)
    if out is None and src.dtype in FLOATS:
        return scatter_reduce(start, dim, index, src, "mean", include_self=False)
    sums = add_into(widened(start), dim, index, widened(src))
    return _finish(divided(sums, _counts(sums, dim, index).clamp(min=1)).to(src.dtype), out)


def _scatter_extrema(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Extrema:
    dim %= src.dim()
    start = _start(src, index, dim, out, dim_size, _limit(src.dtype, reduce)).detach()
    index = broadcast(index, src, dim)
    values = _without_nans(src.detach(), reduce)
    best = scatter_reduce(start, dim, index, values, f"a{reduce}")
    # The first of equal elements counts, unless the starting value is as good.
    length = src.shape[dim]
    narrow = torch.int32 if length < 2**31 else torch.int64
    rows = along(torch.arange(length, dtype=narrow, device=src.device), dim, src)
    rows = rows.where(values == best.gather(dim, index), length)
    first = scatter_reduce(rows.new_full(best.shape, length), dim, index, rows, "amin")
    arg = first.where(best > start if reduce == "max" else best < start, length).long()
    return _finish(_pick(src, dim, arg, 0 if out is None else start), out), arg


def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Extrema:
    """Returns the minima and their positions. Where there is none, 0 and `src.size(dim)`."""
    return _scatter_extrema("min", src, index, dim, out, dim_size)


def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Extrema:
    """Returns the maxima and their positions. Where there is none, 0 and `src.size(dim)`."""
    return _scatter_extrema("max", src, index, dim, out, dim_size)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`reduce` is "sum" (or "add"), "mul", "mean", "min" or "max"."""
    if reduce in ("min", "max"):
        return _scatter_extrema(reduce, src, index, dim, out, dim_size)[0]
    functions = {"sum": scatter_sum, "add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}
    if reduce not in functions:
        raise ValueError(f"reduce is {reduce!r}, but must be sum, add, mul, mean, min or max")
    return functions[reduce](src, index, dim, out, dim_size)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    extent = _extent(index, dim_size) if out is None else out.shape[dim]
    index = broadcast(index, src, dim)
    sums = scatter_sum(widened(src), index, dim, dim_size=extent)
    counts = _counts(sums, dim, index).clamp(min=1)
    deviations = src - _gather(sums / counts, dim, index)
    squares = scatter_sum(deviations * deviations, index, dim, dim_size=extent)
    if out is not None:
        squares = squares + out
    if unbiased:
        counts = (counts - 1).clamp(min=1)
    # torch_scatter adds this to its divisor.
    result = (squares / (counts.to(squares.dtype) + 1e-6)).sqrt()
    return _finish(result.to(src.dtype) if src.is_floating_point() else result, out)


def _recentred(src: Tensor, index: Tensor, dim: int, extent: int) -> tuple[Tensor, Tensor]:
    """Each element less its group's greatest, and those. The shift cancels, and has no gradient."""
    lowest = _start(src, index, dim, None, extent, -torch.inf)
    greatest = scatter_reduce(lowest, dim, index, src.detach(), "amax")
    greatest = greatest.masked_fill(greatest == -torch.inf, 0)
    return src - greatest.gather(dim, index), greatest


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    _require_floats("scatter_logsumexp", src)
    extent = _extent(index, dim_size) if out is None else out.shape[dim]
    index = broadcast(index, src, dim)
    shifted, greatest = _recentred(widened(src), index, dim, extent)
    terms = shifted.masked_fill(shifted.isnan(), -torch.inf).exp()
    sums = scatter_sum(terms, index, dim, dim_size=extent)
    is_empty = (sums == 0) & greatest.isfinite()
    if out is not None:
        sums = sums + (out - greatest).exp()
    result = (sums.masked_fill(is_empty, 1) + eps).log() + greatest
    return _finish(result.masked_fill(is_empty, 0).to(src.dtype).nan_to_num(), out)


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    _require_floats("scatter_softmax", src)
    extent = _extent(index, dim_size)
    index = broadcast(index, src, dim)
    weights = _recentred(widened(src), index, dim, extent)[0].exp()
    sums = scatter_sum(weights, index, dim, dim_size=extent)
    return (weights / _gather(sums, dim, index)).to(src.dtype)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    _require_floats("scatter_log_softmax", src)
    extent = _extent(index, dim_size)
    index = broadcast(index, src, dim)
    shifted = _recentred(widened(src), index, dim, extent)[0]
    sums = scatter_sum(shifted.exp(), index, dim, dim_size=extent)
    return (shifted - _gather((sums + eps).log(), dim, index)).to(src.dtype)


# A sorted index, along its last dimension


def _sorted(src: Tensor, index: Tensor) -> tuple[Tensor, Tensor, int]:
    dim = index.dim() - 1
    return src, index.expand(src.shape[: dim + 1]), dim


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return scatter_sum(*_sorted(src, index), out, dim_size)


segment_add_coo = segment_sum_coo


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    if src.is_floating_point():
        return scatter_mean(*_sorted(src, index), out, dim_size)
    # Unlike scatter_mean, it rounds integers toward zero.
    src, index, dim = _sorted(src, index)
    sums = scatter_sum(src, index, dim, out, dim_size)
    counts = _counts(sums, dim, broadcast(index, src, dim)).clamp(min=1)
    return _finish(sums.div(counts, rounding_mode="trunc").to(src.dtype), out)


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Extrema:
    return scatter_min(*_sorted(src, index), out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Extrema:
    return scatter_max(*_sorted(src, index), out, dim_size)


def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """`reduce` is "sum" (or "add"), "mean", "min" or "max"."""
    _check_segment_reduction(reduce)
    if reduce == "mean":
        return segment_mean_coo(src, index, out, dim_size)
    return scatter(*_sorted(src, index), out, dim_size, reduce)


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    dim = index.dim() - 1
    if dim == 0:
        return _finish(ops.index_select(src, 0, index), out)
    shape = [*src.shape[:dim], index.shape[-1], *src.shape[dim + 1 :]]
    index = index.view(*index.shape, *[1] * (src.dim() - dim - 1))
    return _finish(ops.gather(src, dim, index.expand(shape)), out)


# Offsets, along their last dimension. These overwrite `out`.


def _check_segment_reduction(reduce: str) -> None:
    if reduce not in ("sum", "add", "mean", "min", "max"):
        raise ValueError(f"reduce is {reduce!r}, but must be sum, add, mean, min or max")


def _per_segment(values: Tensor, src: Tensor) -> Tensor:
    return values.view(*values.shape, *[1] * (src.dim() - values.dim()))


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    if src.is_floating_point():
        return _finish(reduce_lists(src, indptr, "sum"), out)
    # So that it wraps, and is not clamped.
    return _finish(reduce_lists(src.long(), indptr, "sum").to(src.dtype), out)


segment_add_csr = segment_sum_csr


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    # The mean of no integers is 0 already.
    return _finish(reduce_lists(src, indptr, "mean", 0.0 if src.dtype in FLOATS else None), out)


def _segment_extrema(reduce: str, src: Tensor, indptr: Tensor, out: Tensor | None) -> Extrema:
    dim = indptr.dim() - 1
    length = src.shape[dim]
    rows, joined = joined_lists(_without_nans(src.detach(), reduce), indptr)
    best, found = (
        without_margins(each, src, indptr) for each in ops.segment_extrema(rows, 0, joined, reduce)
    )
    is_found = (found >= 0) & (best != _limit(src.dtype, reduce))
    arg = (found % max(length, 1)).where(is_found, length)
    return _finish(_pick(src, dim, arg, best.where(found >= 0, 0)), out), arg


def segment_min_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Extrema:
    return _segment_extrema("min", src, indptr, out)


def segment_max_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Extrema:
    return _segment_extrema("max", src, indptr, out)


def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """`reduce` is "sum" (or "add"), "mean", "min" or "max"."""
    _check_segment_reduction(reduce)
    if reduce in ("min", "max"):
        return _segment_extrema(reduce, src, indptr, out)[0]
    return (segment_mean_csr if reduce == "mean" else segment_sum_csr)(src, indptr, out)


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Rows that lie in no segment keep the values of `out`, or are 0."""
    dim = indptr.dim() - 1
    if out is None and src.numel() == 0:
        return src.narrow(dim, 0, 0).clone()
    length = int(indptr.flatten()[-1]) if out is None else out.shape[dim]
    rows = torch.arange(length, dtype=indptr.dtype, device=indptr.device)
    segments = segment_of(rows.expand(*indptr.shape[:-1], -1).contiguous(), indptr)
    inside = segments.clamp(0, max(src.shape[dim] - 1, 0))
    gathered = gather_coo(src, inside)
    return _finish(
        gathered.where(_per_segment(inside == segments, src), 0 if out is None else out), out
    )
