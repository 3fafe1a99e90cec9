"""Calls of the library on plain tensors, below autograd. Results are contiguous.

Arguments have passed the tests of _checks.py: tensors have an axis, and `dim` is not negative.
Where there is an `out`, it may be the first argument.
"""

from __future__ import annotations

import ctypes
import os

import torch
from torch import Tensor

from .. import _native

if torch.__version__ < "2.10":
    raise ImportError(f"upsweep.torch needs PyTorch 2.10 or later, not {torch.__version__}")

_native.use_torch(torch)
# Elsewhere, looking in a library also looks in those that it has loaded.
torch_library = ctypes.CDLL("torch_cpu.dll" if os.name == "nt" else torch._C.__file__)
_native.use_torch_threads(ctypes.cast(torch_library.torch_parallel_for, ctypes.c_void_p).value or 0)
run = _native.torch_kernel

SCATTER_REDUCTIONS = {"sum": "add", "prod": "mul", "mean": "mean", "amax": "max", "amin": "min"}


def scan(
    op: str, x: Tensor, dim: int, offsets: Tensor | None, reverse: bool, out: Tensor | None
) -> Tensor:
    """The type of `out` is that of the result."""
    inputs = (x,) if offsets is None else (x, offsets)
    result: Tensor = run(op, inputs, out, {"axis": dim, "reverse": reverse})
    return result


def extrema(
    op: str, x: Tensor, dim: int, offsets: Tensor | None, out: tuple[Tensor, Tensor] | None = None
) -> tuple[Tensor, Tensor]:
    inputs = (x,) if offsets is None else (x, offsets)
    results: tuple[Tensor, Tensor] = run(op, inputs, out, {"axis": dim, "positions": True})
    return results


def linear_scan(
    a: Tensor | None,
    b: Tensor,
    initial: Tensor | None,
    dim: int,
    offsets: Tensor | None,
    reverse: bool,
    a_number: float,
    initial_number: float,
) -> tuple[Tensor, Tensor]:
    """A number stands for a tensor that is None, and saves the launch that would fill one."""
    inputs = [initial_number if initial is None else initial, a_number if a is None else a, b]
    if not b.numel():  # No kernel takes the numbers, and a copy of them would wait for the device.
        inputs = [b.new_full((), each) if isinstance(each, float) else each for each in inputs]
    if offsets is not None:
        inputs.append(offsets)
    final, states = run("LinearScan", tuple(inputs), None, {"axis": dim, "reverse": reverse})
    return states, final


def segment_reduce(x: Tensor, dim: int, offsets: Tensor, reduce: str, covers: bool) -> Tensor:
    """Unless they must `cover` the axis, the offsets may leave out rows at both its ends."""
    # On CUDA, reading the offsets would wait for the device, so its kernels allow such margins.
    if not covers and x.is_cpu:
        first, last, length = int(offsets[0]), int(offsets[-1]), x.shape[dim]
        if not 0 <= first <= last <= length:
            raise IndexError(
                f"offsets run from {first} to {last}, but must rise within 0 to {length}"
            )
        x, offsets = x.narrow(dim, first, last - first), offsets - first if first else offsets
    settings = {"axis": dim, "reduction": reduce}
    result: Tensor = run("SegmentReduce", (x, offsets), None, settings, False, not covers)
    return result


def unexpanded(index: Tensor) -> Tensor:
    """Without the repeats that `expand` has made."""
    strides = index.stride()
    if 0 not in strides:
        return index
    return index[tuple(slice(None) if stride else slice(1) for stride in strides)]


def refuse_negative(index: Tensor) -> None:
    """ONNX counts such an index from the end. On CUDA, the kernel refuses it."""
    if index.is_cpu and index.numel() and (least := unexpanded(index).min().item()) < 0:
        raise IndexError(f"index {least} is negative")


def scatter(
    x: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str = "sum", out: Tensor | None = None
) -> Tensor:
    """`src` has the shape of `index`."""
    refuse_negative(index)
    settings = {"axis": dim, "reduction": SCATTER_REDUCTIONS[reduce]}
    result: Tensor = run("ScatterElements", (x, index, src), out, settings)
    return result


def index_add(x: Tensor, dim: int, index: Tensor, src: Tensor, out: Tensor | None = None) -> Tensor:
    if dim > 0:
        along_dim = index.view(-1, *[1] * (x.dim() - dim - 1))
        return scatter(x, dim, along_dim.expand(src.shape), src, "sum", out)
    refuse_negative(index)
    result: Tensor = run("ScatterND", (x, index, src), out, {"reduction": "add"})
    return result


def accumulate_at(x: Tensor, tuples: Tensor, values: Tensor) -> None:
    """In place. The last axis of `tuples` indexes the first axes of `x`, and may be negative."""
    if tuples.dim() == 1:
        tuples, values = tuples.unsqueeze(0), values.unsqueeze(0)
    run("ScatterND", (x, tuples, values), x, {"reduction": "add"}, True)
