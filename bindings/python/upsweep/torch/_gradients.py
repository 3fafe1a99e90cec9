"""Backward passes. Each is made of our operators, so it repeats, and has a gradient of its own."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from . import _ops as ops
from ._autograd import Outline, backward_of
from ._checks import widened
from ._scatter_reduce import count_updates, scatter_reduce
from ._segments import along, previous, rows_of, spread, states_like, with_margins, with_previous


def adjoint(
    a: Tensor, grad: Tensor, last: Tensor, dim: int, offsets: Tensor | None, reverse: bool
) -> tuple[Tensor, Tensor]:
    """The gradients of b and of the initial state, for the scan h[t] = a[t] h[t-1] + b[t].

    That of b is r[t] = grad[t] + a[t+1] r[t+1], which would need `a` shifted by a step. But
    u = a r follows u[t] = a[t] u[t+1] + a[t] grad[t], and so is a scan of `a` as it lies.
    """
    state = last.squeeze(dim) if offsets is None else last
    u, first = ops.linear_scan(a, a * grad, state, dim, offsets, not reverse, 0, 0)
    return with_previous(torch.add, grad, u, last, dim, offsets, not reverse), first


def summed_to(grad: Tensor, x: Tensor) -> Tensor:
    """The gradient of `x`, from that of its broadcast."""
    extents = [1] * (grad.dim() - x.dim()) + list(x.shape)
    repeated = [d for d, n in enumerate(extents) if n != grad.shape[d]]
    return (ops.sum(grad, repeated, True, grad.dtype) if repeated else grad).reshape(x.shape)


@backward_of("linear_scan", saves="a initial offsets y")
def linear_scan_backward(
    grad: Tensor,
    grad_final: Tensor,
    *,
    a: Tensor | None,
    initial: Tensor | None,
    a_number: float,
    initial_number: float,
    y: Tensor,
    dim: int,
    offsets: Tensor | None,
    reverse: bool,
    needs: Sequence[bool],
    **_: object,
) -> Sequence[Tensor | None]:
    if a is None:
        grad, grad_final = widened(grad), widened(grad_final)  # So that the number is not rounded.
        # `new_full` would refuse one that is too large for the type, which the scan took as inf.
        a = grad.new_ones(()) * float(a_number)
    if initial is None:
        initial = y.new_ones(()) * float(initial_number) if initial_number else y.new_zeros(())
    first, last = initial.expand(grad_final.shape), grad_final
    if offsets is None:
        first, last = first.unsqueeze(dim), last.unsqueeze(dim)
    grad_b, grad_first = adjoint(a, grad, last, dim, offsets, reverse)
    grad_a = None
    if needs[0]:
        grad_a = summed_to(with_previous(torch.mul, grad_b, y, first, dim, offsets, reverse), a)
    grad_initial = summed_to(grad_first, initial).to(y.dtype) if needs[2] else None
    return grad_a, grad_b.to(y.dtype), grad_initial


@backward_of("cumsum", saves="offsets")
def cumsum_backward(
    grad: Tensor, *, dim: int, offsets: Tensor | None, reverse: bool, **_: object
) -> Sequence[Tensor]:
    return (ops.cumsum(grad, dim, offsets, not reverse, grad.dtype),)


@backward_of("cumprod", saves="x offsets y")
def cumprod_backward(
    grad: Tensor,
    *,
    x: Tensor,
    y: Tensor,
    dim: int,
    offsets: Tensor | None,
    reverse: bool,
    **_: object,
) -> Sequence[Tensor]:
    """A running product is a recurrence with no b. That needs no division, so zeros are no case."""
    a = widened(x)
    r, _first = adjoint(a, widened(grad), states_like(a, dim, offsets, 0), dim, offsets, reverse)
    ones = states_like(a, dim, offsets, 1)
    return (with_previous(torch.mul, r, widened(y), ones, dim, offsets, reverse).to(x.dtype),)


@backward_of("logcumsumexp", saves="x offsets y")
def logcumsumexp_backward(
    grad: Tensor,
    *,
    x: Tensor,
    y: Tensor,
    dim: int,
    offsets: Tensor | None,
    reverse: bool,
    **_: object,
) -> Sequence[Tensor]:
    """Each step keeps a share exp(y[t-1] - y[t]) of the total, and gives the rest to x[t]."""
    wide = widened(x)
    if y.dtype is not wide.dtype:  # Rounded to 16 bits, it would be too coarse for an exponent.
        y = ops.logcumsumexp(wide, dim, offsets, reverse, wide.dtype)
    before = previous(y, states_like(y, dim, offsets, -torch.inf), dim, offsets, reverse)
    total = y.masked_fill(y == -torch.inf, 0)  # Where all terms so far are 0, so are their shares.
    kept = (before - total).clamp(max=0).exp()
    r, _first = adjoint(kept, widened(grad), states_like(y, dim, offsets, 0), dim, offsets, reverse)
    return ((r * (wide - total).exp()).to(x.dtype),)


@backward_of("cummax", "cummin", saves="positions")
def cummax_backward(grad: Tensor, *, positions: Tensor, dim: int, **_: object) -> Sequence[Tensor]:
    return (ops.scatter_add(grad.new_zeros(grad.shape), dim, positions, grad),)


def with_dims(grad: Tensor, x: Tensor | Outline, dims: Sequence[int]) -> Tensor:
    """A reduction's gradient, with the dimensions that it may have dropped."""
    return grad.reshape([1 if d in dims else n for d, n in enumerate(x.shape)])


@backward_of("sum")
def sum_backward(grad: Tensor, *, x: Outline, dims: list[int], **_: object) -> Sequence[Tensor]:
    return (with_dims(grad, x, dims).to(x.dtype).expand(x.shape),)


@backward_of("mean")
def mean_backward(grad: Tensor, *, x: Outline, dims: list[int], **_: object) -> Sequence[Tensor]:
    count = 1
    for d in dims:
        count *= x.shape[d]
    return sum_backward(grad / count, x=x, dims=dims)


def product_of_others(x: Tensor, dim: int, offsets: Tensor | None) -> Tensor:
    x = widened(x)
    ones = states_like(x, dim, offsets, 1)
    before, after = (
        previous(ops.cumprod(x, dim, offsets, reverse, x.dtype), ones, dim, offsets, reverse)
        for reverse in (False, True)
    )
    return before * after


@backward_of("prod", saves="x")
def prod_backward(grad: Tensor, *, x: Tensor, dims: list[int], **_: object) -> Sequence[Tensor]:
    (dim,) = dims
    return ((with_dims(grad, x, dims) * product_of_others(x, dim, None)).to(x.dtype),)


def is_chosen(x: Tensor, extremum: Tensor) -> Tensor:
    return (x == extremum) | x.isnan()


@backward_of("segment_reduce", saves="x offsets y")
def segment_reduce_backward(
    grad: Tensor,
    *,
    x: Tensor,
    y: Tensor,
    dim: int,
    offsets: Tensor,
    reduce: str,
    allows_margins: bool,
    by_lengths: bool,
    initial: float | None,
    **_: object,
) -> Sequence[Tensor]:
    if by_lengths:
        offsets = ops.offsets_of(offsets)
    if allows_margins:
        offsets = with_margins(offsets, x.shape[dim])
        padding = (0, 0) * (x.dim() - 1 - dim) + (1, 1)
        grad = pad(grad, padding)
        if reduce in ("min", "max"):
            y = pad(y, padding)
    if reduce == "sum":
        return (spread(grad, x, dim, offsets),)
    if reduce == "mean":
        lengths = along(offsets.diff().clamp(min=1), dim, x)
        return (spread((widened(grad) / lengths).to(x.dtype), x, dim, offsets),)
    if reduce == "prod":
        factors = x
        if allows_margins:  # The product of a margin may overflow, and 0 times that is NaN.
            rows = rows_of(x, dim, offsets)
            factors = x.where(along((offsets[1] <= rows) & (rows < offsets[-2]), dim, x), 1)
        others = product_of_others(factors, dim, offsets)
        if initial is not None:
            others = others * float(initial)
        return ((spread(grad, x, dim, offsets) * others).to(x.dtype),)
    # Equal extrema share the gradient evenly.
    chosen = is_chosen(x, spread(y, x, dim, offsets))
    counts = ops.segment_reduce(chosen.int(), dim, offsets, "sum", False, False, None).clamp(min=1)
    return (spread((widened(grad) / counts).to(x.dtype), x, dim, offsets).where(chosen, 0),)


@backward_of("index_add", saves="index")
def index_add_backward(
    grad: Tensor, *, dim: int, index: Tensor, alpha: float, needs: Sequence[bool], **_: object
) -> Sequence[Tensor | None]:
    return grad, ops.scaled(ops.index_select(grad, dim, index), float(alpha)) if needs[1] else None


@backward_of("index_select", saves="index")
def index_select_backward(
    grad: Tensor, *, x: Outline, dim: int, index: Tensor, **_: object
) -> Sequence[Tensor]:
    return (ops.index_add(grad.new_zeros(x.shape), dim, index, grad, 1),)


@backward_of("gather", saves="index")
def gather_backward(
    grad: Tensor, *, x: Outline, dim: int, index: Tensor, **_: object
) -> Sequence[Tensor]:
    return (ops.scatter_add(grad.new_zeros(x.shape), dim, index, grad),)


@backward_of("scatter_add", saves="index")
def scatter_add_backward(
    grad: Tensor, *, dim: int, index: Tensor, needs: Sequence[bool], **_: object
) -> Sequence[Tensor | None]:
    return grad, ops.gather(grad, dim, index) if needs[1] else None


@backward_of("scatter_linear", saves="index")
def scatter_linear_backward(
    grad: Tensor,
    *,
    dim: int,
    index: Tensor,
    reduce: str,
    include_self: bool,
    needs: Sequence[bool],
    **_: object,
) -> Sequence[Tensor | None]:
    if reduce == "mean" or (needs[0] and not include_self):
        counts = count_updates(grad, dim, index)
    if reduce == "mean":
        terms = counts + 1 if include_self else counts.clamp(min=1)
        grad = (widened(grad) / terms).to(grad.dtype)
    own = grad.masked_fill(counts > 0, 0) if needs[0] and not include_self else grad
    return own, ops.gather(grad, dim, index) if needs[1] else None


@backward_of("scatter_reduce", saves="x index src y")
def scatter_reduce_backward(
    grad: Tensor,
    *,
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    y: Tensor,
    reduce: str,
    include_self: bool,
    **_: object,
) -> Sequence[Tensor | None]:
    dtype = x.dtype
    grad = widened(grad)
    is_kept = None if include_self else count_updates(x, dim, index) == 0
    if reduce == "mul":
        factors = widened(x if is_kept is None else x.where(is_kept, 1))
        grads = factor_gradients(grad, factors, dim, index, widened(src))
    else:  # Equal extrema share the gradient evenly.
        x_chosen = is_chosen(x, y) if is_kept is None else is_kept.expand(x.shape)
        src_chosen = is_chosen(src, ops.gather(y, dim, index))
        share = grad / ops.scatter_add(x_chosen.int(), dim, index, src_chosen.int())
        grads = share.where(x_chosen, 0), ops.gather(share, dim, index).where(src_chosen, 0)
    own = grads[0] if is_kept is None else grads[0].where(is_kept, 0)
    return own.to(dtype), grads[1].to(dtype)


def factor_gradients(
    grad: Tensor, x: Tensor, dim: int, index: Tensor, src: Tensor
) -> tuple[Tensor, Tensor]:
    """Of `x` and `src`, for a scatter that multiplies.

    A destination's factors are taken apart into zeros and the rest. The sum of its zeros is 0 too,
    but it carries their gradients, which makes second gradients right.
    """
    x_zero, src_zero = x == 0, src == 0
    x_rest, src_rest = x.masked_fill(x_zero, 1), src.masked_fill(src_zero, 1)
    totals = (
        grad * scatter_reduce(x_rest, dim, index, src_rest, "mul", True),
        ops.scatter_add(x_zero.int(), dim, index, src_zero.int()),
        ops.scatter_add(x.where(x_zero, 0), dim, index, src.where(src_zero, 0)),
    )
    gathered = [ops.gather(each, dim, index) for each in totals]
    return factor_gradient(x, x_rest, *totals), factor_gradient(src, src_rest, *gathered)


def factor_gradient(
    x: Tensor, rest: Tensor, scaled: Tensor, count: Tensor, zeros: Tensor
) -> Tensor:
    """`scaled` is the gradient times all factors but the zeros, of which there are `count`."""
    is_zero = x == 0
    other_count = count - is_zero.int()
    other_zeros = (zeros - x.where(is_zero, 0)).where(other_count == 1, 0)
    return scaled / rest * (other_zeros + (other_count == 0))
