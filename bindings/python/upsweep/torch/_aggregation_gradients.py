"""The backward passes of _aggregations.py. As in _gradients.py, each has a gradient of its own."""

from __future__ import annotations

from collections.abc import Sequence

from torch import Tensor

from ._aggregations import (
    aggregate,
    aggregate_linear,
    broadcast,
    centred,
    count_in,
    filled,
    gathered,
    resized,
)
from ._autograd import Outline, backward_of
from ._checks import widened
from ._gradients import factor_gradients


@backward_of("aggregate_linear", saves="index")
def linear_backward(
    grad: Tensor, *, x: Outline, dim: int, index: Tensor, reduce: str, **_: object
) -> Sequence[Tensor]:
    if reduce == "mean":
        grad = (widened(grad) / count_in(grad, dim, broadcast(index, x.shape, dim))).to(x.dtype)
    return (gathered(grad, dim, index, x.shape),)


@backward_of("aggregate_extrema", "extrema_from", "segment_extrema", saves="positions")
def extrema_backward(
    grad: Tensor, *, x: Outline, dim: int, positions: Tensor, **_: object
) -> Sequence[Tensor | None]:
    """No two results share a position, but for the one past the end that stands for none."""
    length = x.shape[dim]
    zeros = grad.new_zeros(()).expand(resized(x.shape, dim, length + 1))
    return (zeros.scatter(dim, positions, grad).narrow(dim, 0, length), None)  # None for a `start`.


@backward_of("aggregate", saves="x index")
def aggregate_backward(
    grad: Tensor,
    *,
    x: Tensor,
    dim: int,
    index: Tensor,
    size: int,
    reduce: str,
    eps: float | None,
    **_: object,
) -> Sequence[Tensor]:
    """A softmax is found again, so that the caller may change the first in place."""
    grad, wide = widened(grad), widened(x)
    if reduce == "mul":
        ones = filled(wide, dim, size, 1)
        own = factor_gradients(grad, ones, dim, broadcast(index, x.shape, dim), wide)[1]
    elif reduce.endswith("softmax"):
        y = aggregate(wide, dim, index, size, reduce, eps)
        terms, weights = (grad * y, y) if reduce == "softmax" else (grad, y.exp())
        sums = aggregate_linear(terms, dim, index, size, "add", None)
        own = terms - weights * gathered(sums, dim, index, x.shape)
    elif reduce == "logsumexp":
        # A group with a NaN or an infinity has a constant in place of its result.
        logarithms = aggregate(wide, dim, index, size, "log_softmax", eps)
        own = gathered(grad, dim, index, x.shape) * logarithms.exp().nan_to_num(0)
    else:
        deviations, _ranges, divisors = centred(wide, dim, index, size, reduce == "sample_std")
        squares = aggregate_linear(deviations * deviations, dim, index, size, "add", None)
        # Where all deviations are 0, so is the gradient, as in `torch.std`.
        scales = (squares.masked_fill(squares == 0, 1) * divisors).rsqrt()
        own = deviations * gathered(grad * scales, dim, index, x.shape)
    return (own.to(x.dtype),)
