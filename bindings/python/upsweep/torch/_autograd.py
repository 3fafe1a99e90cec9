"""Gives an operator its backward pass."""

from __future__ import annotations

import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from . import _kernels as kernels
from ._ops import library

Backward = Callable[..., Sequence[Tensor | None]]
Tensors = tuple[Tensor, ...]
TENSORS = ("Tensor", "Optional[Tensor]")


class Outline(NamedTuple):
    """What a backward pass gets of a tensor whose values it does not read."""

    shape: torch.Size
    dtype: torch.dtype


def getter(places: list[int]) -> Callable[[tuple[Any, ...]], Any]:
    """Takes a tuple of the items at those places, even if they are fewer than two."""
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


def backward_of(*operators: str, saves: str = "") -> Callable[[Backward], Backward]:
    """Registers a function of the results' gradients, which returns those of the operands.

    Those are the operator's tensors, but for an index or offsets. By name, it also gets the
    operator's arguments, its results `y` and `positions`, and `needs`, which says what gradients
    are wanted. `saves` names the tensors whose values it reads. Of the others it gets only an
    `Outline` of `x`, so that their memory can be freed.
    """

    def register(function: Backward) -> Backward:
        for name in operators:
            kernel = autograd_kernel(name, function, saves.split())
            library.impl(name, kernel, "Autograd", with_keyset=True)
        return function

    return register


def autograd_kernel(op_name: str, function: Backward, kept: list[str]) -> Callable[..., Any]:
    """Unlike that of `torch.library.register_autograd`, it cannot drop a forward-mode gradient."""
    op = getattr(torch.ops.upsweep, op_name).default
    names = [argument.name for argument in op._schema.arguments]
    kept_at = [[*names, "y", "positions"].index(name) for name in kept]
    settings = {a.name: i for i, a in enumerate(op._schema.arguments) if str(a.type) not in TENSORS}
    operands = [i for i, name in enumerate(names) if name not in (*settings, "index", "offsets")]
    # Recording is on the path of each small call, so it does as little as it can.
    get_kept, get_operands = getter(kept_at), getter(operands)
    has_positions = "positions" in kept
    get_settings = getter([*settings.values()])
    outlines_x = "x" in inspect.signature(function).parameters and "x" not in kept

    def forward(ctx: Any, results: Tensors, arguments: tuple[Any, ...], *_: Tensor) -> Tensors:
        """Autograd links the results, which are already made, to the operands in `_`."""
        ctx.settings = get_settings(arguments)
        if outlines_x:
            ctx.outline = arguments[0].shape, arguments[0].dtype
        if kept:
            ctx.to_save = get_kept(arguments + results)  # All that `save_for_backward` does.
        return results[:1] if has_positions else results  # Positions have no gradient.

    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        saved = dict(zip(kept, ctx.saved_tensors, strict=True))
        saved.update(zip(settings, ctx.settings, strict=True))
        if outlines_x:
            saved["x"] = Outline(*ctx.outline)
        # A call that skipped the dispatcher has its dimensions as the user gave them.
        if "dim" in saved:
            saved["dim"] %= grads[0].dim()
        if "dims" in saved:
            rank = len(saved["x"].shape)
            saved["dims"] = [d % rank for d in saved["dims"] or range(rank)]
        return (None, None, *function(*grads, needs=ctx.needs_input_grad[2:], **saved))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    recorded: Any = type(f"upsweep_{op_name}", (torch.autograd.Function,), methods)
    if hasattr(kernels, op_name):
        # `Function.apply` only adds support for functorch, whose calls go through the dispatcher.
        getattr(kernels, op_name).record = super(torch.autograd.Function, recorded).apply

    def kernel(keys: Any, *arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            output = op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        records = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)
        if not records and forward_ad._current_level < 0:
            return output
        results = output if isinstance(output, tuple) else (output,)
        linked = recorded.apply(results, arguments, *get_operands(arguments))
        return linked + results[len(linked) :] if len(results) > 1 else linked[0]

    return kernel
