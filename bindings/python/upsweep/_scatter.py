"""The two scatters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from ._call import call

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._native import Tensor
    from ._types import (
        Array,
        DeviceLike,
        Host,
        Operand,
        Order,
        Out,
        Reduction,
        ScatterElementsOptions,
        ScatterNdOptions,
        Writable,
    )


@overload
def scatter_elements(
    data: Host,
    indices: Host,
    updates: Host,
    *,
    out: None = None,
    **options: Unpack[ScatterElementsOptions],
) -> Array: ...
@overload
def scatter_elements(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    out: None = None,
    **options: Unpack[ScatterElementsOptions],
) -> Tensor: ...
@overload
def scatter_elements(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    out: Out,
    **options: Unpack[ScatterElementsOptions],
) -> Out: ...
def scatter_elements(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    axis: SupportsIndex = 0,
    reduction: Reduction = "none",
    unique_indices: bool = False,
    order: Order = "parallel",
    device: DeviceLike = None,
    out: Writable | None = None,
) -> Any:
    """ONNX ScatterElements: a copy of `data` with each update combined into it.

    The update at position p goes to p with its `axis` coordinate replaced by `indices[p]`. An index
    outside -n to n - 1 raises IndexError. `reduction` is "none" (the last update wins), "add",
    "mul", "max", "min" or "mean" (of the element and its updates). `updates` may broadcast to the
    shape of `indices`. `unique_indices` promises that no two updates share a destination, which
    can be faster. `out` may be `data`. For `order`, `device` and `out`, see `help(upsweep)`.
    """
    settings = {
        "axis": axis,
        "reduction": reduction,
        "unique_indices": unique_indices,
        "order": order,
    }
    return call("ScatterElements", (data, indices, updates), out, device, settings)


@overload
def scatter_nd(
    data: Host,
    indices: Host,
    updates: Host,
    *,
    out: None = None,
    **options: Unpack[ScatterNdOptions],
) -> Array: ...
@overload
def scatter_nd(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    out: None = None,
    **options: Unpack[ScatterNdOptions],
) -> Tensor: ...
@overload
def scatter_nd(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    out: Out,
    **options: Unpack[ScatterNdOptions],
) -> Out: ...
def scatter_nd(
    data: Operand,
    indices: Operand,
    updates: Operand,
    *,
    reduction: Reduction = "none",
    unique_indices: bool = False,
    order: Order = "parallel",
    device: DeviceLike = None,
    out: Writable | None = None,
) -> Any:
    """ONNX ScatterND: a copy of `data` with each slice of `updates` combined into it.

    The last axis of `indices` holds tuples of k coordinates, and each picks a slice of `data`, of
    shape `data.shape[k:]`. All else is as for `scatter_elements`.
    """
    settings = {"reduction": reduction, "unique_indices": unique_indices, "order": order}
    return call("ScatterND", (data, indices, updates), out, device, settings)
