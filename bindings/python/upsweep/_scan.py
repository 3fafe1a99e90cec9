"""Running sums, products and extrema, and the scans with a state."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, overload

from ._call import call, publish, with_offsets

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from typing_extensions import Unpack

    from ._native import Tensor
    from ._types import (
        Array,
        Cumulative,
        CumulativeExtremum,
        DeviceLike,
        Host,
        Operand,
        Order,
        OutPair,
        ScanOptions,
        Writable,
    )


SCAN_DOC = """{title}: the running {noun} of `x` along `axis`.

`exclusive` leaves each element out of its own result, and `reverse` starts from the end. With
`offsets`, the scan starts again at each segment.
{more}
`out` may be `x`. For `offsets`, `order`, `device` and `out`, see `help(upsweep)`.
"""
WIDENING = """\
bool and 8- and 16-bit integers give int64, or uint64 if unsigned. `output_dtype` picks another type
that holds the input's, or float32 for 16-bit floats."""
POSITIONS = """\
With `positions`, it returns `(values, positions)`. Of equal elements, the one met last gives the
position, and where there is none it is -1. A NaN wins."""


def cumulative(name: str, op: str, noun: str, more: str) -> Cumulative:
    def function(
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        offsets: Operand | None = None,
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
        return call(op, with_offsets((x,), offsets), out, device, settings)

    doc = SCAN_DOC.format(title=f"ONNX {op}", noun=noun, more=more)
    published: Cumulative = publish(function, name, doc)
    return published


def cumulative_extremum(name: str, op: str, noun: str) -> CumulativeExtremum:
    def function(
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        offsets: Operand | None = None,
        positions: bool = False,
        exclusive: bool = False,
        reverse: bool = False,
        order: Order = "parallel",
        device: DeviceLike = None,
        out: Writable | tuple[Writable, Writable] | None = None,
    ) -> Any:
        settings = {
            "axis": axis,
            "positions": positions,
            "exclusive": exclusive,
            "reverse": reverse,
            "order": order,
        }
        return call(op, with_offsets((x,), offsets), out, device, settings)

    doc = SCAN_DOC.format(title=op, noun=noun, more=POSITIONS)
    published: CumulativeExtremum = publish(function, name, doc)
    return published


cumsum = cumulative("cumsum", "CumSum", "sum", WIDENING)
cumprod = cumulative("cumprod", "CumProd", "product", WIDENING)
logcumsumexp = cumulative(
    "logcumsumexp",
    "LogCumSumExp",
    "log(sum(exp(...)))",
    "`output_dtype` may be float32 for 16-bit floats.",
)
cummax = cumulative_extremum("cummax", "CumMax", "maximum")
cummin = cumulative_extremum("cummin", "CumMin", "minimum")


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
    offsets: Operand | None = None,
    reverse: bool = False,
    flip_output: bool = False,
    order: Order = "parallel",
    output_dtype: DTypeLike | None = None,
    device: DeviceLike = None,
    out: tuple[Writable, Writable] | None = None,
) -> Any:
    """ONNX Scan with the body `state += step`. Returns `(final_state, scan_output)`.

    The steps lie along `axis` of `scan_input`, and the state has the shape of one step, or one
    that broadcasts to it. With `offsets`, each segment has a state, and those lie along `axis`.
    `reverse` starts from the last step, and each output stays at its own step; `flip_output` writes
    the outputs in the opposite order. `output_dtype` may be float32 for 16-bit floats. `out` is a
    pair, and may be the inputs. For `offsets`, `order`, `device` and `out`, see `help(upsweep)`.
    """
    settings = {
        "axis": axis,
        "reverse": reverse,
        "flip_output": flip_output,
        "order": order,
        "output_dtype": output_dtype,
    }
    return call("Scan", with_offsets((initial_state, scan_input), offsets), out, device, settings)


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
    offsets: Operand | None = None,
    reverse: bool = False,
    flip_output: bool = False,
    order: Order = "parallel",
    output_dtype: DTypeLike | None = None,
    device: DeviceLike = None,
    out: tuple[Writable, Writable] | None = None,
) -> Any:
    """The recurrence `state = a * state + b`, for floats. Returns `(final_state, scan_output)`.

    `a` has the shape of `b`, or one that broadcasts to it, so `linear_scan(0, 0.9, b)` works. All
    else is as for `scan`; `out` may be `(initial_state, b)`.
    """
    settings = {
        "axis": axis,
        "reverse": reverse,
        "flip_output": flip_output,
        "order": order,
        "output_dtype": output_dtype,
    }
    return call("LinearScan", with_offsets((initial_state, a, b), offsets), out, device, settings)
