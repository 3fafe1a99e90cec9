"""Gives an operator its backward pass."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._native import Recorder
from . import _kernels as kernels
from ._ops import library

Backward = Callable[..., Sequence[Tensor | None]]
TENSORS = ("Tensor", "Optional[Tensor]")


class Outline(NamedTuple):
    """What a backward pass gets of a tensor whose values it does not read."""

    shape: torch.Size
    dtype: torch.dtype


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
    outlines_x = "x" in inspect.signature(function).parameters and "x" not in kept

    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        saved = dict(zip(kept, ctx.saved_tensors, strict=True))
        saved.update(zip(settings, ctx.settings, strict=False))
        if outlines_x:
            saved["x"] = Outline(*ctx.settings[-2:])
        # A call that skipped the dispatcher has its dimensions as the user gave them.
        if "dim" in saved:
            saved["dim"] %= grads[0].dim()
        if "dims" in saved:
            rank = len(saved["x"].shape)
            saved["dims"] = [d % rank for d in saved["dims"] or range(rank)]
        needs = ctx.needs_input_grad + (False,) * (len(operands) - len(ctx.needs_input_grad))
        return tuple(function(*grads, needs=needs, **saved))

    methods = {"forward": Recorder.forward, "backward": staticmethod(backward)}
    recorded: Any = type(f"upsweep_{op_name}", (torch.autograd.Function,), methods)
    what = operands, kept_at, [*settings.values()], outlines_x, "positions" in kept
    record = Recorder(recorded.apply, *what).record
    if hasattr(kernels, op_name):
        # `Function.apply` only adds support for functorch, whose calls go through the dispatcher.
        apply = super(torch.autograd.Function, recorded).apply
        getattr(kernels, op_name).recorder = Recorder(apply, *what)

    def kernel(keys: Any, *arguments: Any) -> Any:
        with torch._C._AutoDispatchBelowAutograd():
            output = op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)
        records = torch.is_grad_enabled() and torch._C._any_requires_grad(*arguments)
        if not records and forward_ad._current_level < 0:
            return output
        if isinstance(output, tuple):
            return record(output, arguments)
        return record((output,), arguments)[0]

    return kernel
