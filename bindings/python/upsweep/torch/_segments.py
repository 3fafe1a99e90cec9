"""Differentiable moves between the rows of an axis and its segments. None waits for the device."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from . import _ops as ops


def along(values: Tensor, dim: int, x: Tensor) -> Tensor:
    """A vector, shaped to broadcast along `dim` of `x`."""
    return values.view(-1, *[1] * (x.dim() - dim - 1))


def segment_of(rows: Tensor, offsets: Tensor) -> Tensor:
    return torch.searchsorted(offsets.contiguous(), rows, right=True) - 1


def rows_of(x: Tensor, dim: int, offsets: Tensor) -> Tensor:
    return torch.arange(x.shape[dim], dtype=offsets.dtype, device=offsets.device)


def spread(values: Tensor, x: Tensor, dim: int, offsets: Tensor) -> Tensor:
    """Gives each row of `x` the value of its segment."""
    return ops.index_select(values, dim, segment_of(rows_of(x, dim, offsets), offsets))


def previous(
    states: Tensor, initial: Tensor, dim: int, offsets: Tensor | None, reverse: bool
) -> Tensor:
    """The state before each step of a scan. `initial` has one along `dim` for each segment."""
    length = states.shape[dim]
    if offsets is None:
        joined = torch.cat((states, initial) if reverse else (initial, states), dim)
        return joined.narrow(dim, int(reverse), length)
    rows = rows_of(states, dim, offsets)
    segments = segment_of(rows, offsets)
    is_first = rows == (offsets[segments + 1] - 1 if reverse else offsets[segments])
    shifted = states.roll(-1 if reverse else 1, dim)
    return torch.where(
        along(is_first, dim, states), ops.index_select(initial, dim, segments), shifted
    )


def with_previous(
    combine: Callable[..., Tensor],
    x: Tensor,
    states: Tensor,
    initial: Tensor,
    dim: int,
    offsets: Tensor | None,
    reverse: bool,
) -> Tensor:
    """`combine(x, previous(...))`. Unless autograd is recording, it makes no shifted copy."""
    length = x.shape[dim]
    # A batch of gradients has no memory of its own, and cannot be written with `out`.
    if torch.is_grad_enabled() or length == 0 or not torch._C._has_storage(x):
        return combine(x, previous(states, initial, dim, offsets, reverse))
    result = ops.empty(x)
    later, earlier = (0, 1) if reverse else (1, 0)
    combine(
        x.narrow(dim, later, length - 1),
        states.narrow(dim, earlier, length - 1),
        out=result.narrow(dim, later, length - 1),
    )
    first = length - 1 if reverse else 0
    if offsets is None:
        combine(x.narrow(dim, first, 1), initial, out=result.narrow(dim, first, 1))
        return result
    # An empty segment stands in for the axis's first step, and so writes what another does too.
    starts, ends = offsets[:-1], offsets[1:]
    rows = torch.where(starts < ends, ends - 1 if reverse else starts, first)
    firsts = combine(
        x.index_select(dim, rows), initial.index_select(dim, segment_of(rows, offsets))
    )
    return result.index_copy_(dim, rows.long(), firsts)


def states_like(x: Tensor, dim: int, offsets: Tensor | None, value: float) -> Tensor:
    """One state for each segment, with that value."""
    shape = list(x.shape)
    shape[dim] = 1 if offsets is None else offsets.shape[0] - 1
    return x.new_full((), value).expand(shape)


def with_margins(offsets: Tensor, length: int) -> Tensor:
    """Offsets with a segment more at each end, so that they cover an axis of that length."""
    return torch.cat((offsets.new_zeros(1), offsets, offsets.new_full((1,), length)))


def joined_lists(x: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Joins the leading axes of `x`, where `offsets` has a list for each place in them.

    A list need not start at 0 or end at the axis's length. So the result has one more segment
    before each list and one after it, which `without_margins` drops.
    """
    dim = offsets.dim() - 1
    length = x.shape[dim]
    lists = offsets.expand(*x.shape[:dim], -1).reshape(x.shape[:dim].numel(), offsets.shape[-1])
    bases = torch.arange(lists.shape[0], device=x.device).unsqueeze(1) * length
    starts = torch.cat((bases, lists + bases), 1).flatten()
    return x.flatten(0, dim), torch.cat((starts, starts.new_full((1,), lists.shape[0] * length)))


def without_margins(reduced: Tensor, x: Tensor, offsets: Tensor) -> Tensor:
    dim = offsets.dim() - 1
    shaped = reduced.view(*x.shape[:dim], offsets.shape[-1] + 1, *x.shape[dim + 1 :])
    return shaped.narrow(dim, 1, offsets.shape[-1] - 1).contiguous()
