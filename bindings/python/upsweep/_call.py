"""The one way from an operator's function into the library."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._cuda import call_on_cuda, is_on_cuda
from ._torch import untraced

if TYPE_CHECKING:
    from ._types import DeviceLike


def run(
    name: str,
    inputs: tuple[object, ...],
    out: object,
    device: DeviceLike,
    settings: Mapping[str, object],
) -> Any:
    result = _native.call(name, inputs, out, device, settings)
    if result is not NotImplemented:
        return result
    for operand in inputs + (out if isinstance(out, tuple) else (out,)):
        if is_on_cuda(operand):
            return call_on_cuda(operand, name, inputs, out, device, settings, run)
    from ._operands import convert_and_call  # Not at the top: importing NumPy starts threads.

    return convert_and_call(name, inputs, out, device, settings)


call = untraced(run)


def with_offsets(inputs: tuple[object, ...], offsets: object) -> tuple[object, ...]:
    return inputs if offsets is None else (*inputs, offsets)


def publish(function: Callable[..., Any], name: str, doc: str) -> Any:
    """Names a function that a factory made, so that help() and pickle know it."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


# When torch.compile resumes at a native method, it forgets the object that it was bound to.
for owner, method in (
    (_native.Device, "upload"),
    (_native.Device, "empty"),
    (_native.Device, "synchronize"),
    (_native.Tensor, "numpy"),
):
    setattr(owner, method, untraced(getattr(owner, method)))
