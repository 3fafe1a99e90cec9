"""Gives an operator its backward pass."""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from ._ops import KERNELS, RECORDED_KERNELS, library

Backward = Callable[..., Sequence[Tensor | None]]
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


def backward_of(*operators: Any, saves: str = "") -> Callable[[Backward], Backward]:
    """Registers a function of the results' gradients, which returns those of the first arguments.

    By name, it also gets the operator's arguments, its results `y` and `positions`, and `needs`,
    which says what gradients are wanted. `saves` names the tensors whose values it reads. Of the
    others it gets only an `Outline` of `x`, so that their memory can be freed.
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
    kept_at = [[*names, "y", "positions"].index(name) for name in kept]
    settings = {a.name: i for i, a in enumerate(op._schema.arguments) if str(a.type) not in TENSORS}
    # Recording is on the path of each small call, so it does as little as it can.
    get_kept, get_settings = getter(kept_at), getter([*settings.values()])
    keeps_results = any(name not in names for name in kept)
    outlines_x = "x" in inspect.signature(function).parameters and "x" not in kept
    plain_kernel = KERNELS[id(op)]

    def below_autograd(keys: Any, *arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            return op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

    def forward(ctx: Any, keys: Any, *inputs: Any) -> Any:
        """There are no `keys` where the dispatcher is skipped."""
        output = plain_kernel(*inputs) if keys is None else below_autograd(keys, *inputs)
        ctx.settings = get_settings(inputs)
        if outlines_x:
            ctx.outline = inputs[0].shape, inputs[0].dtype
        if keeps_results:
            inputs += output if type(output) is tuple else (output,)
        if kept:
            ctx.save_for_backward(*get_kept(inputs))
        return output

    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        saved = dict(zip(kept, ctx.saved_tensors, strict=True))
        saved.update(zip(settings, ctx.settings, strict=True))
        if outlines_x:
            saved["x"] = Outline(*ctx.outline)
        given = function(*grads, needs=ctx.needs_input_grad[1:], **saved)
        return (None, *given, *[None] * (len(names) - len(given)))

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    recorded: Any = type(op.name().replace("::", "_"), (torch.autograd.Function,), methods)
    # `Function.apply` only adds support for functorch, whose calls go through the dispatcher.
    apply = super(torch.autograd.Function, recorded).apply
    RECORDED_KERNELS[id(op)] = functools.partial(apply, None)

    def kernel(keys: Any, *arguments: Any) -> Any:
        records = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)
        if records or forward_ad._current_level >= 0:
            return recorded.apply(keys, *arguments)
        return below_autograd(keys, *arguments)

    return kernel
