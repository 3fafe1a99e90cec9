"""Gives an operator its backward pass."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._ops import library

Backward = Callable[..., Sequence[Tensor | None]]


class Outline:
    """A tensor's shape and type."""

    def __init__(self, tensor: Tensor) -> None:
        self.shape = tensor.shape
        self.dtype = tensor.dtype


def backward_of(*operators: Any, saves: str = "") -> Callable[[Backward], Backward]:
    """Registers a function of the results' gradients, which returns those of the first arguments.

    By name, it also gets the operator's arguments, its results `y` and `positions`, and `needs`,
    which says what gradients are wanted. `saves` names the tensors whose values it reads. Of any
    other it gets an `Outline`, so that their memory can be freed.
    """

    def register(function: Backward) -> Backward:
        for op in operators:
            library.impl(
                op, autograd_kernel(op, function, saves.split()), "Autograd", with_keyset=True
            )
        return function

    return register


def autograd_kernel(op: Any, function: Backward, kept: list[str]) -> Callable[..., Any]:
    """Unlike that of `torch.library.register_autograd`, it cannot drop a forward-mode gradient."""
    names = [argument.name for argument in op._schema.arguments]

    def below_autograd(keys: Any, *arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

    def forward(ctx: Any, *arguments: Any) -> Any:
        *inputs, keys = arguments
        output = below_autograd(keys, *inputs)
        results = output if isinstance(output, tuple) else (output,)
        values = dict(zip([*names, "y", "positions"], (*inputs, *results), strict=False))
        ctx.save_for_backward(*(values.pop(name) for name in kept))
        ctx.others = {
            name: Outline(value) if isinstance(value, Tensor) else value
            for name, value in values.items()
        }
        return output

    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        saved = dict(zip(kept, ctx.saved_tensors, strict=True))
        given = function(*grads, needs=ctx.needs_input_grad, **saved, **ctx.others)
        return (*given, *[None] * (len(names) + 1 - len(given)))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    recorded: Any = type(op.name().replace("::", "_"), (torch.autograd.Function,), methods)

    def kernel(keys: Any, *arguments: Any) -> Any:
        records = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)
        if records or forward_ad._current_level >= 0:
            return recorded.apply(*arguments, keys)
        return below_autograd(keys, *arguments)

    return kernel
