"""Upsweep's kernels under PyTorch's names, with gradients, on CPU and CUDA tensors.

The functions take PyTorch's arguments and give its types and errors. Their results and gradients
have the same bits on every run. `enable()` gives the same kernels to a model that is left as it is.
"""

from . import _aggregation_gradients, _gradients  # noqa: F401 (Importing registers them.)
from ._enable import disable, enable, enabled, usage
from ._reductions import mean, prod, segment_reduce, sum
from ._scans import cummax, cummin, cumprod, cumsum, linear_scan, logcumsumexp
from ._scatters import index_add, scatter_add, scatter_reduce

__all__ = [
    "cummax",
    "cummin",
    "cumprod",
    "cumsum",
    "disable",
    "enable",
    "enabled",
    "index_add",
    "linear_scan",
    "logcumsumexp",
    "mean",
    "prod",
    "scatter_add",
    "scatter_reduce",
    "segment_reduce",
    "sum",
    "usage",
]
