"""The reductions: of whole axes, to a position, and of segments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, overload

from ._call import call, publish

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from typing_extensions import Unpack

    from ._native import Tensor
    from ._types import (
        Array,
        Axes,
        DeviceLike,
        Host,
        Operand,
        Order,
        Out,
        OutPair,
        Position,
        Reduce,
        SegmentOptions,
        SegmentReduction,
        Writable,
    )


DOC = """ONNX {op}: {result} of `x` over `axes`.

`axes` is one axis or several. With None or an empty list, every axis is reduced; or, with
`noop_with_empty_axes`, each element on its own. `keepdims` keeps each reduced axis with extent 1,
and is true by default, as in ONNX. Sums and products of bool and 8- and 16-bit integers give int64,
or uint64 if unsigned. `output_dtype` picks another type that holds the input's, or float32 for
16-bit floats. For `order`, `device` and `out`, see `help(upsweep)`.
"""


def reduction(name: str, op: str, result: str) -> Reduce:
    def function(
        x: Operand,
        axes: Axes = None,
        *,
        keepdims: bool = True,
        noop_with_empty_axes: bool = False,
        order: Order = "parallel",
        output_dtype: DTypeLike | None = None,
        device: DeviceLike = None,
        out: Writable | None = None,
    ) -> Any:
        settings = {
            "axes": axes,
            "keepdims": keepdims,
            "noop_with_empty_axes": noop_with_empty_axes,
            "order": order,
            "output_dtype": output_dtype,
        }
        return call(op, (x,), out, device, settings)

    published: Reduce = publish(function, name, DOC.format(op=op, result=result))
    return published


reduce_sum = reduction("reduce_sum", "ReduceSum", "the sum")
reduce_prod = reduction("reduce_prod", "ReduceProd", "the product")
reduce_min = reduction("reduce_min", "ReduceMin", "the least element")
reduce_max = reduction("reduce_max", "ReduceMax", "the greatest element")
reduce_mean = reduction("reduce_mean", "ReduceMean", "the mean")
reduce_l1 = reduction("reduce_l1", "ReduceL1", "the sum of the magnitudes")
reduce_l2 = reduction("reduce_l2", "ReduceL2", "the Euclidean norm")
reduce_sum_square = reduction("reduce_sum_square", "ReduceSumSquare", "the sum of the squares")
reduce_log_sum = reduction("reduce_log_sum", "ReduceLogSum", "the logarithm of the sum")
reduce_log_sum_exp = reduction("reduce_log_sum_exp", "ReduceLogSumExp", "log(sum(exp(...)))")


POSITION_DOC = """ONNX {op}: where the {which} element of `x` lies along `axis`, as int64.

Of equal elements it gives the first, or with `select_last_index` the last. A NaN wins, as in NumPy.
`keepdims` is true by default, as in ONNX. For `device` and `out`, see `help(upsweep)`.
"""


def position(name: str, op: str, which: str) -> Position:
    def function(
        x: Operand,
        axis: SupportsIndex = 0,
        *,
        keepdims: bool = True,
        select_last_index: bool = False,
        device: DeviceLike = None,
        out: Writable | None = None,
    ) -> Any:
        settings = {"axis": axis, "keepdims": keepdims, "select_last_index": select_last_index}
        return call(op, (x,), out, device, settings)

    published: Position = publish(function, name, POSITION_DOC.format(op=op, which=which))
    return published


argmax = position("argmax", "ArgMax", "greatest")
argmin = position("argmin", "ArgMin", "least")


@overload
def segment_reduce(
    x: Host,
    offsets: Host,
    reduction: SegmentReduction,
    *,
    positions: Literal[False] = False,
    out: None = None,
    **options: Unpack[SegmentOptions],
) -> Array: ...
@overload
def segment_reduce(
    x: Host,
    offsets: Host,
    reduction: SegmentReduction,
    *,
    positions: Literal[True],
    out: None = None,
    **options: Unpack[SegmentOptions],
) -> tuple[Array, Array]: ...
@overload
def segment_reduce(
    x: Operand,
    offsets: Operand,
    reduction: SegmentReduction,
    *,
    positions: Literal[False] = False,
    out: None = None,
    **options: Unpack[SegmentOptions],
) -> Tensor: ...
@overload
def segment_reduce(
    x: Operand,
    offsets: Operand,
    reduction: SegmentReduction,
    *,
    positions: Literal[True],
    out: None = None,
    **options: Unpack[SegmentOptions],
) -> tuple[Tensor, Tensor]: ...
@overload
def segment_reduce(
    x: Operand,
    offsets: Operand,
    reduction: SegmentReduction,
    *,
    positions: Literal[False] = False,
    out: Out,
    **options: Unpack[SegmentOptions],
) -> Out: ...
@overload
def segment_reduce(
    x: Operand,
    offsets: Operand,
    reduction: SegmentReduction,
    *,
    positions: Literal[True],
    out: OutPair,
    **options: Unpack[SegmentOptions],
) -> OutPair: ...
def segment_reduce(
    x: Operand,
    offsets: Operand,
    reduction: SegmentReduction,
    *,
    axis: SupportsIndex = 0,
    positions: bool = False,
    order: Order = "parallel",
    output_dtype: DTypeLike | None = None,
    device: DeviceLike = None,
    out: Writable | tuple[Writable, Writable] | None = None,
) -> Any:
    """Reduces each segment of `x` along `axis`, as if it were alone.

    `reduction` is "sum", "prod", "mean", "min", "max" or "logsumexp". With `positions`, a minimum
    or maximum returns `(values, positions)`. Those count from the start of the axis, give the first
    of equal elements, and are -1 for an empty segment. `output_dtype` is as for `reduce_sum`.
    For `offsets`, `order`, `device` and `out`, see `help(upsweep)`.
    """
    settings = {
        "axis": axis,
        "reduction": reduction,
        "positions": positions,
        "order": order,
        "output_dtype": output_dtype,
    }
    return call("SegmentReduce", (x, offsets), out, device, settings)
