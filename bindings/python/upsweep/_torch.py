"""What PyTorch has to be told. It is never imported here: only a program that has it needs this."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


def untraced(function: Callable[..., Result]) -> Callable[..., Result]:
    """Makes torch.compile break its graph at `function`, which needs real memory to work on."""
    disabled: Callable[..., Result] | None = None

    @functools.wraps(function)
    def wrapper(*arguments: object, **keywords: object) -> Result:
        nonlocal disabled
        if disabled is None:
            # Importing the compiler takes seconds, and nothing is traced until a program has.
            if not hasattr(sys.modules.get("torch._dynamo"), "disable"):
                return function(*arguments, **keywords)
            disabled = sys.modules["torch._dynamo"].disable(function)
        return disabled(*arguments, **keywords)

    return wrapper


def is_torch_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def has_tangent(tensor: Any) -> bool:
    return sys.modules["torch"].autograd.forward_ad.unpack_dual(tensor).tangent is not None


def check_exportable(tensor: Any, to_write: bool) -> None:
    """Refuses a tensor that has more to it than the memory that DLPack shares."""
    if tensor.is_neg():
        raise TypeError("it is negated lazily; use its resolve_neg()")
    if tensor._is_zerotensor():
        raise TypeError("it stands for zeros, and has no memory; use its clone()")
    if to_write and has_tangent(tensor):
        raise TypeError("it has a forward-mode gradient, which would go stale; use its detach()")


def mark_written(tensors: Any) -> None:
    """Makes a backward pass that needs the old values of a tensor, or of several, raise."""
    sys.modules["torch"].autograd.graph.increment_version(tensors)
