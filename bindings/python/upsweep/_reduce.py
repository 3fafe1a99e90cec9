"""The ten reductions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._call import call, publish

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

    from ._types import Axes, DeviceLike, Operand, Order, Reduce, Writable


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
