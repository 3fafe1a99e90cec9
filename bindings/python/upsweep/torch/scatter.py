"""The functions of torch_scatter, with its signatures and results, on Upsweep's kernels.

`import upsweep.torch.scatter as torch_scatter` is the whole port. Where a function has `out`, it
starts from the values there, writes the result to it, and returns it.
"""

from __future__ import annotations

import torch
from torch import Tensor

from . import _aggregations as aggregations
from . import _ops as ops
from ._aggregations import broadcast, count_in
from ._checks import FLOATS
from ._reductions import reduce_lists
from ._scatter_out import extrema_into, overwrite, reduce_into
from ._segments import segment_of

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


def _extent(index: Tensor, dim_size: int | None) -> int:
    if dim_size is not None:
        return dim_size
    return int(index.max()) + 1 if index.numel() else 0


def _finish(result: Tensor, out: Tensor | None) -> Tensor:
    return result if out is None else overwrite(out, result)


def _require_floats(name: str, src: Tensor) -> None:
    if not src.is_floating_point():
        raise ValueError(
            f"`{name}` can only be computed over tensors with floating point data types."
        )


# Any index


def _reduce(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Tensor:
    if out is not None:
        return reduce_into(out, src, dim, index, reduce)
    size = _extent(index, dim_size)
    if reduce == "mul":
        return aggregations.aggregate(src, dim, index, size, reduce, None)
    # On the CPU, the operator would only add the dispatcher's time.
    op = aggregations.aggregate_linear if src.is_cuda else aggregations.composed
    return op(src, dim, index, size, reduce, None)


def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return _reduce("add", src, index, dim, out, dim_size)


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return _reduce("mul", src, index, dim, out, dim_size)


def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    return _reduce("mean", src, index, dim, out, dim_size)


def _scatter_extrema(
    reduce: str, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None
) -> Extrema:
    if out is None:
        size = _extent(index, dim_size)
        results: Extrema = aggregations.aggregate_extrema(src, dim, index, size, reduce, None)
        return results
    return extrema_into(out, src, dim, index, reduce)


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
    if reduce not in ("sum", "add", "mul", "mean"):
        raise ValueError(f"reduce is {reduce!r}, but must be sum, add, mul, mean, min or max")
    return _reduce("add" if reduce == "sum" else reduce, src, index, dim, out, dim_size)


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    size = _extent(index, dim_size) if out is None else out.shape[dim]
    if out is None and src.dtype in FLOATS:
        reduce = "sample_std" if unbiased else "std"
        return aggregations.aggregate(src, dim, index, size, reduce, None)
    return _finish(aggregations.deviation(src, dim, index, size, unbiased, out), out)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    _require_floats("scatter_logsumexp", src)
    if out is None:
        return aggregations.aggregate(src, dim, index, _extent(index, dim_size), "logsumexp", eps)
    return _finish(aggregations.logsumexp(src, dim, index, out.shape[dim], eps, out), out)


def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    _require_floats("scatter_softmax", src)
    size = _extent(index, dim_size)
    return aggregations.aggregate(src, dim, index, size, "softmax", None)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    _require_floats("scatter_log_softmax", src)
    size = _extent(index, dim_size)
    return aggregations.aggregate(src, dim, index, size, "log_softmax", eps)


# A sorted index, along its last dimension


def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    return _reduce("add", src, index, index.dim() - 1, out, dim_size)


segment_add_coo = segment_sum_coo


def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    if src.is_floating_point():
        return _reduce("mean", src, index, index.dim() - 1, out, dim_size)
    # Unlike scatter_mean, it rounds integers toward zero.
    dim = index.dim() - 1
    sums = scatter_sum(src, index, dim, out, dim_size)
    counts = count_in(sums, dim, broadcast(index, src.shape, dim))
    return _finish(sums.div(counts, rounding_mode="trunc").to(src.dtype), out)


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Extrema:
    return _scatter_extrema("min", src, index, index.dim() - 1, out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Extrema:
    return _scatter_extrema("max", src, index, index.dim() - 1, out, dim_size)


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
    return scatter(src, index, index.dim() - 1, out, dim_size, reduce)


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
    values, positions = aggregations.segment_extrema(src, indptr.dim() - 1, indptr, reduce)
    return _finish(values, out), positions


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
    if src.shape[dim] not in (0, indptr.shape[dim] - 1):
        raise RuntimeError(
            f"src has {src.shape[dim]} rows along dimension {dim}, but indptr has "
            f"{indptr.shape[dim] - 1} segments"
        )
    if src.numel() == 0:
        return src.narrow(dim, 0, 0).clone() if out is None else out
    if out is None:
        # One wait for the device brings both.
        first, length = indptr.flatten()[:: indptr.numel() - 1].tolist()
    else:
        first, length = None, out.shape[dim]
    rows = torch.arange(length, dtype=indptr.dtype, device=indptr.device)
    # Every row then lies in a segment. A trace would keep this branch for other offsets too.
    if ops.is_eager() and dim == 0 and first == 0:
        return gather_coo(src, torch.searchsorted(indptr[1:].contiguous(), rows, right=True))
    segments = segment_of(rows.expand(*indptr.shape[:-1], -1).contiguous(), indptr)
    inside = segments.clamp(0, src.shape[dim] - 1)
    gathered = gather_coo(src, inside)
    margins = src.new_zeros(()) if out is None else out
    return _finish(gathered.where(_per_segment(inside == segments, src), margins), out)
