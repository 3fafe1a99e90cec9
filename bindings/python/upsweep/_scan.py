"""Running sums and products, and the scans with a state."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from ._call import call, publish

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from typing_extensions import Unpack

    from ._native import Tensor
    from ._types import (
        Array,
        Cumulative,
        DeviceLike,
        Host,
        Operand,
        Order,
        OutPair,
        ScanOptions,
        Writable,
    )


CUMULATIVE_DOC = """ONNX {op}: the running {noun} of `x` along `axis`.

`exclusive` leaves each element out of its own result, and `reverse` starts from the end.
bool and 8- and 16-bit integers give int64, or uint64 if unsigned. `output_dtype` picks another type
that holds the input's, or float32 for 16-bit floats. `out` may be `x`.
For `order`, `device` and `out`, see `help(upsweep)`.
"""


def cumulative(name: str, op: str, noun: str) -> Cumulative:
    def function(
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        exclusive: bool = False,
        reverse: bool = False,
        order: Order = "parallel",
        output_dtype: DTypeLike | None = None,
        device: DeviceLike = None,
        out: Writable | None = None,
    ) -> Any:
        settings = {
            "axis": axis,
            "exclusive": exclusive,
            "reverse": reverse,
            "order": order,
            "output_dtype": output_dtype,
        }
        return call(op, (x,), out, device, settings)

    published: Cumulative = publish(function, name, CUMULATIVE_DOC.format(op=op, noun=noun))
    return published


cumsum = cumulative("cumsum", "CumSum", "sum")
cumprod = cumulative("cumprod", "CumProd", "product")


@overload
def scan(
    initial_state: Host, scan_input: Host, *, out: None = None, **options: Unpack[ScanOptions]
) -> tuple[Array, Array]: ...
@overload
def scan(
    initial_state: Operand, scan_input: Operand, *, out: None = None, **options: Unpack[ScanOptions]
) -> tuple[Tensor, Tensor]: ...
@overload
def scan(
    initial_state: Operand, scan_input: Operand, *, out: OutPair, **options: Unpack[ScanOptions]
) -> OutPair: ...
def scan(
    initial_state: Operand,
    scan_input: Operand,
    *,
    axis: SupportsIndex = 0,
    reverse: bool = False,
    flip_output: bool = False,
    order: Order = "parallel",
    output_dtype: DTypeLike | None = None,
    device: DeviceLike = None,
    out: tuple[Writable, Writable] | None = None,
) -> Any:
    """ONNX Scan with the body `state += step`. Returns `(final_state, scan_output)`.

    The steps lie along `axis` of `scan_input`, and the state has the shape of one step. `reverse`
    starts from the last step, and each output stays at its own step; `flip_output` writes the
    outputs in the opposite order. `output_dtype` may be float32 for 16-bit floats. `out` is a
    pair, and may be the inputs. For `order`, `device` and `out`, see `help(upsweep)`.
    """
    settings = {
        "axis": axis,
        "reverse": reverse,
        "flip_output": flip_output,
        "order": order,
        "output_dtype": output_dtype,
    }
    return call("Scan", (initial_state, scan_input), out, device, settings)


@overload
def linear_scan(
    initial_state: Host, a: Host, b: Host, *, out: None = None, **options: Unpack[ScanOptions]
) -> tuple[Array, Array]: ...
@overload
def linear_scan(
    initial_state: Operand,
    a: Operand,
    b: Operand,
    *,
    out: None = None,
    **options: Unpack[ScanOptions],
) -> tuple[Tensor, Tensor]: ...
@overload
def linear_scan(
    initial_state: Operand, a: Operand, b: Operand, *, out: OutPair, **options: Unpack[ScanOptions]
) -> OutPair: ...
def linear_scan(
    initial_state: Operand,
    a: Operand,
    b: Operand,
    *,
    axis: SupportsIndex = 0,
    reverse: bool = False,
    flip_output: bool = False,
    order: Order = "parallel",
    output_dtype: DTypeLike | None = None,
    device: DeviceLike = None,
    out: tuple[Writable, Writable] | None = None,
) -> Any:
    """The recurrence `state = a * state + b`, for floats. Returns `(final_state, scan_output)`.

    `a` and `b` have one shape. All else is as for `scan`; `out` may be `(initial_state, b)`.
    """
    settings = {
        "axis": axis,
        "reverse": reverse,
        "flip_output": flip_output,
        "order": order,
        "output_dtype": output_dtype,
    }
    return call("LinearScan", (initial_state, a, b), out, device, settings)
