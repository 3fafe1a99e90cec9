"""The library's operators, with the arguments of those in _ops.py.

Tensors have an axis. Where there is an `out`, it may be the first argument.

Checking arguments in Python takes as long as a launch. So each public function first lets its
kernel `attempt` the call, and checks them only if that declines.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Callable

import torch
from torch import Tensor

from .. import _native
from .._native import Recorder, TorchKernel
from ._checks import FLOATS

if torch.__version__ < "2.10":
    raise ImportError(f"upsweep.torch needs PyTorch 2.10 or later, not {torch.__version__}")

_native.use_torch(torch)
# Elsewhere, looking in a library also looks in those that it has loaded.
torch_library = ctypes.CDLL("torch_cpu.dll" if os.name == "nt" else torch._C.__file__)
_native.use_torch_threads(ctypes.cast(torch_library.torch_parallel_for, ctypes.c_void_p).value or 0)

SCATTER_REDUCTIONS = {"sum": "add", "prod": "mul", "mean": "mean", "amax": "max", "amin": "min"}


def kernel(op: str, parameters: str, **settings: object) -> TorchKernel:
    return TorchKernel(op, parameters.split(), **settings)


def take_options(x: Tensor) -> bool:
    """Whether the kernels for `x` take `alpha`, `initial`, `include_self` and aggregations."""
    return x.is_cuda and x.dtype in FLOATS


cumsum, cumprod, logcumsumexp = (
    kernel(op, "x axis offsets reverse output_dtype")
    for op in ("CumSum", "CumProd", "LogCumSumExp")
)
cummax, cummin = (kernel(op, "x axis offsets", positions=True) for op in ("CumMax", "CumMin"))
# A number in place of a tensor saves the launch that would fill one.
linear_scan = kernel(
    "LinearScan", "a b initial_state axis offsets reverse a_number initial_state_number"
)

sum, mean, prod = (
    kernel(op, "x axes keepdims output_dtype") for op in ("ReduceSum", "ReduceMean", "ReduceProd")
)
# On the CPU it refuses margins even so, and `reduce_segments` in _ops.py cuts them off.
segment_reduce = kernel(
    "SegmentReduce", "x axis offsets reduction allows_margins by_lengths initial"
)
segment_positions = kernel("SegmentReduce", "x axis offsets reduction", positions=True)
segment_extrema = kernel("SegmentReduce", "x axis offsets aggregation")

index_add = kernel("ScatterElements", "data axis index_vector updates alpha", reduction="add")
scatter_add = kernel("ScatterElements", "data axis indices updates", reduction="add")
scatter_linear, scatter_reduce = (
    kernel("ScatterElements", "data axis indices updates reduction include_self") for _ in range(2)
)
aggregate, aggregate_linear, aggregate_extrema = (
    kernel("ScatterElements", "updates axis broadcast_indices extent aggregation initial")
    for _ in range(3)
)
scatter_into = kernel("ScatterElements", "updates axis broadcast_indices data reduction")
extrema_from = kernel("ScatterElements", "updates axis broadcast_indices data aggregation")
accumulate_at = kernel("ScatterND", "data indices updates", reduction="add")


class Gather:
    """A kernel of PyTorch's with the interface of ours, so that our scatter can be its backward."""

    recorder: Recorder

    def __init__(self, function: Callable[[Tensor, int, Tensor], Tensor]) -> None:
        self.function = function

    def __call__(self, x: Tensor, dim: int, index: Tensor) -> Tensor:
        return self.function(x, dim, index).contiguous()

    def attempt(self, arguments: tuple[Tensor, int, Tensor]) -> Tensor | None:
        x, dim, index = arguments
        if not (type(x) is type(index) is Tensor and (x.is_cuda or x.is_cpu)):
            return None
        if not (x.requires_grad and torch.is_grad_enabled()) or torch.is_inference_mode_enabled():
            return self.function(x, dim, index).contiguous()
        result = self.function(x.data, dim, index).contiguous()  # `data` is a quicker `detach`.
        return self.recorder.record((result,), arguments)[0]


def gather_elements(x: Tensor, dim: int, index: Tensor) -> Tensor:
    # On the CPU, PyTorch reads an expanded int32 index as if it were int64.
    return torch.gather(x, dim, index.long() if x.is_cpu and index.dtype is torch.int32 else index)


index_select, gather = Gather(torch.index_select), Gather(gather_elements)
