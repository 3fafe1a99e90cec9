"""Writes torch_scatter's results to `out`: in place where no gradient is needed, or by a copy."""

from __future__ import annotations

from torch import Tensor
from torch.compiler import is_compiling

from . import _kernels as kernels
from ._aggregations import extrema_from, reduced, resized
from ._checks import has_dim
from ._ops import is_eager


def overwrite(out: Tensor, result: Tensor) -> Tensor:
    if not is_compiling():
        # A view whose base has since gained a history passes for a leaf, until this is read.
        _ = out.grad_fn
    return out.copy_(result)


def reduce_into(out: Tensor, x: Tensor, dim: int, index: Tensor, reduce: str) -> Tensor:
    may_attempt = reduce != "mean" and is_eager()
    if may_attempt and kernels.scatter_into.attempt((x, dim, index, out, reduce), out) is not None:
        return out
    # The backward pass of a product needs the old values, which are about to be overwritten.
    return overwrite(out, reduced(x, dim, index, out.clone() if reduce == "mul" else out, reduce))


def extrema_into(
    out: Tensor, x: Tensor, dim: int, index: Tensor, reduce: str
) -> tuple[Tensor, Tensor]:
    if is_eager() and (results := kernels.extrema_from.attempt((x, dim, index, out, reduce), out)):
        return out, results[1]
    if not has_dim(x, dim) or x.dim() == 0:
        raise IndexError(f"Dimension out of range: src has {x.dim()} dimensions, but got {dim}")
    if out.dim() != x.dim() or [*out.shape] != resized(x.shape, dim, out.shape[dim]):
        raise RuntimeError(
            f"out has shape {[*out.shape]} and src {[*x.shape]}, but they may differ only in "
            f"dimension {dim}"
        )
    if not x.device == index.device == out.device:
        raise RuntimeError(f"src, index and out are on {x.device}, {index.device} and {out.device}")
    values, positions = extrema_from(x, dim, index, out.detach(), reduce)
    return overwrite(out, values), positions
