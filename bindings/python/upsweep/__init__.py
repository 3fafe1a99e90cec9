"""Scan, scatter and reduce kernels for any GPU and any CPU. The operators are ONNX's.

Inputs are NumPy arrays, DLPack producers such as PyTorch tensors, lists, or `Tensor`s from
`Device.upload`. With a CUDA array of PyTorch, CuPy or JAX, results are that library's arrays.
Otherwise they are `Tensor`s if any input is one, and else NumPy arrays.

Keywords that operators share:

offsets
    Integers from 0 to the length of the axis, which never fall. Segment i of the axis runs from
    `offsets[i]` to before `offsets[i + 1]`.
order
    "parallel" gives the same bits on every run on one device. "serial" gives the bits of a plain
    left-to-right loop, on every device.
device
    A `Device`, or a back end's name such as "cpu", "cuda" or "webgpu". By default, where the
    tensors live, or else the CPU.
out
    An array or `Tensor` of the result's type and shape, to write into and return. It may be the
    input that the result replaces.
"""

from . import ort
from ._native import AdapterInfo, Device, Tensor, UnsupportedError
from ._native import version as __version__
from ._reduce import (
    argmax,
    argmin,
    reduce_l1,
    reduce_l2,
    reduce_log_sum,
    reduce_log_sum_exp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    reduce_sum_square,
    segment_reduce,
)
from ._scan import cummax, cummin, cumprod, cumsum, linear_scan, logcumsumexp, scan
from ._scatter import scatter_elements, scatter_nd

__all__ = [
    "AdapterInfo",
    "Device",
    "Tensor",
    "UnsupportedError",
    "__version__",
    "argmax",
    "argmin",
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "linear_scan",
    "logcumsumexp",
    "ort",
    "reduce_l1",
    "reduce_l2",
    "reduce_log_sum",
    "reduce_log_sum_exp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "reduce_sum_square",
    "scan",
    "scatter_elements",
    "scatter_nd",
    "segment_reduce",
]
