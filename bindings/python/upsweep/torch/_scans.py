"""The scans. With `offsets`, each starts again at every segment of `dim`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from . import _kernels as kernels
from . import _ops as ops
from ._checks import (
    ALL_TYPES,
    FLOATS,
    HALVES,
    NUMBERS,
    PYTHON_NUMBERS,
    deliver,
    has_dim,
    refuse,
    result_type,
    takes,
    widens_to,
)
from ._ops import is_eager


def check_offsets(x: Tensor, offsets: Tensor) -> None:
    """Their values are checked by the kernel, where they lie."""
    if not isinstance(offsets, Tensor):
        raise TypeError(f"offsets must be a Tensor, not {type(offsets).__name__}")
    if offsets.dtype not in (torch.int32, torch.int64) or offsets.dim() != 1 or not offsets.numel():
        raise RuntimeError(
            "offsets must be int32 or int64, with one dimension that is not empty, but got "
            f"{offsets.dtype} of shape {list(offsets.shape)}"
        )
    if offsets.device != x.device:
        raise RuntimeError(f"offsets is on {offsets.device}, but the input is on {x.device}")


def scanned(op: Any, x: Tensor, dim: int, offsets: Tensor | None, dtype: torch.dtype) -> Tensor:
    if offsets is not None:
        check_offsets(x, offsets)
    if not widens_to(x.dtype, dtype):
        x = x.to(dtype)
    if x.dim() == 0:
        return op(x.view(1), 0, offsets, False, dtype).view(())
    return op(x, dim % x.dim(), offsets, False, dtype)


def accumulate(
    name: str,
    x: Tensor,
    dim: int,
    dtype: torch.dtype | None,
    out: Tensor | None,
    offsets: Tensor | None,
) -> Tensor:
    if dtype is None and is_eager():
        result = getattr(kernels, name).attempt((x, dim, offsets, False, None), out)
        if result is not None:
            return result
    wanted = result_type(x, dtype, out, x.is_cuda) if takes(x) else None
    if wanted not in NUMBERS or not has_dim(x, dim):
        refuse(getattr(torch, name), x, dim, dtype=dtype)
    return deliver(scanned(getattr(ops, name), x, dim, offsets, wanted), out)


def cumsum(
    input: Tensor,
    dim: int,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    offsets: Tensor | None = None,
) -> Tensor:
    """As `torch.cumsum`. Segment i runs from `offsets[i]` to before `offsets[i + 1]`."""
    return accumulate("cumsum", input, dim, dtype, out, offsets)


def cumprod(
    input: Tensor,
    dim: int,
    *,
    dtype: torch.dtype | None = None,
    out: Tensor | None = None,
    offsets: Tensor | None = None,
) -> Tensor:
    """As `torch.cumprod`, with `offsets` as for `cumsum`."""
    return accumulate("cumprod", input, dim, dtype, out, offsets)


def logcumsumexp(
    input: Tensor, dim: int, *, out: Tensor | None = None, offsets: Tensor | None = None
) -> Tensor:
    """As `torch.logcumsumexp`, with `offsets` as for `cumsum`."""
    if is_eager():
        result = kernels.logcumsumexp.attempt((input, dim, offsets, False, None), out)
        if result is not None:
            return result
    if not (takes(input, FLOATS) and has_dim(input, dim)):
        refuse(torch.logcumsumexp, input, dim)
    return deliver(scanned(ops.logcumsumexp, input, dim, offsets, input.dtype), out)


def extrema(
    name: str,
    x: Tensor,
    dim: int,
    out: tuple[Tensor, Tensor] | None,
    offsets: Tensor | None,
) -> tuple[Tensor, Tensor]:
    if (out is None or (type(out) is tuple and len(out) == 2)) and is_eager():
        kernel = getattr(kernels, name)
        results: tuple[Tensor, Tensor] | None = kernel.attempt((x, dim, offsets), out)
        if results is not None:
            return results
    if not (takes(x) and has_dim(x, dim)):
        refuse(getattr(torch, name), x, dim)
    if offsets is not None:
        check_offsets(x, offsets)
    op, rank = getattr(ops, name), x.dim()
    if rank == 0:
        values, indices = (each.view(()) for each in op(x.view(1), 0, offsets))
    else:
        values, indices = op(x, dim % rank, offsets)
    return (values, indices) if out is None else (deliver(values, out[0]), deliver(indices, out[1]))


def cummax(
    input: Tensor,
    dim: int,
    *,
    out: tuple[Tensor, Tensor] | None = None,
    offsets: Tensor | None = None,
) -> torch.return_types.cummax:
    """As `torch.cummax`. With `offsets`, indices still count from the start of `dim`."""
    return torch.return_types.cummax(extrema("cummax", input, dim, out, offsets))


def cummin(
    input: Tensor,
    dim: int,
    *,
    out: tuple[Tensor, Tensor] | None = None,
    offsets: Tensor | None = None,
) -> torch.return_types.cummin:
    """As `torch.cummin`. With `offsets`, indices still count from the start of `dim`."""
    return torch.return_types.cummin(extrema("cummin", input, dim, out, offsets))


def broadcastable(name: str, value: Tensor, like: Tensor, shape: Sequence[int]) -> Tensor:
    """With the type and device of `like`. It must broadcast to `shape`."""
    given = value.shape
    if value.dtype is like.dtype and given == shape and value.device == like.device:
        return value
    if value.dtype not in ALL_TYPES:
        raise TypeError(f"{name} must hold real numbers, but is {value.dtype}")
    if len(given) > len(shape) or any(
        n != 1 and n != m for n, m in zip(reversed(given), reversed(shape), strict=False)
    ):
        raise RuntimeError(f"{name} of shape {list(given)} does not broadcast to {list(shape)}")
    if value.device == like.device:
        return value if value.dtype is like.dtype else value.to(like.dtype)
    if given:
        raise RuntimeError(f"{name} is on {value.device}, but b is on {like.device}")
    if value.is_cpu and like.is_cuda:
        # PyTorch hands this scalar to a kernel as an argument. A copy would wait for the device.
        return (like.new_ones(()) * value).to(like.dtype)
    return value.to(like.device, like.dtype)


def number(name: str, value: float, like: Tensor) -> tuple[Tensor | None, float]:
    """As the operator takes it: None in place of a tensor, and the number."""
    if isinstance(value, (str, bytes, complex)):
        raise TypeError(f"{name} must be a Tensor or a real number, not {type(value).__name__}")
    # A compiler would make new code for each number that an operator is given. And an empty call
    # has no kernel to take it, so it would be copied, which waits for the device.
    if is_compiling() or not like.numel():
        return like.new_ones(()) * value, 0.0
    return None, float(value)


def linear_scan(
    a: Tensor | float,
    b: Tensor,
    dim: int,
    *,
    initial: Tensor | float = 0,
    offsets: Tensor | None = None,
    reverse: bool = False,
) -> tuple[Tensor, Tensor]:
    """The recurrence `h[t] = a[t] * h[t - 1] + b[t]` along `dim`. Returns `(h, final)`.

    `a` broadcasts to the shape of `b`, and their types are promoted. `final` has that shape without
    `dim`, or with `offsets`, with one state along `dim` for each segment. `initial` broadcasts to
    the shape of `final`. `reverse` starts from the last step.
    """
    if is_eager():
        factors, a_number = (None, a) if type(a) in PYTHON_NUMBERS else (a, None)
        start, start_number = (
            (None, initial) if type(initial) in PYTHON_NUMBERS else (initial, None)
        )
        results: tuple[Tensor, Tensor] | None = kernels.linear_scan.attempt(
            (factors, b, start, dim, offsets, reverse, a_number, start_number)
        )
        if results is not None:
            return results
    return checked_linear_scan(a, b, dim, initial, offsets, reverse)


def checked_linear_scan(
    a: Tensor | float,
    b: Tensor,
    dim: int,
    initial: Tensor | float,
    offsets: Tensor | None,
    reverse: bool,
) -> tuple[Tensor, Tensor]:
    if not takes(b, NUMBERS):
        raise TypeError("b must be a dense Tensor of real numbers, on the CPU or CUDA")
    dtype = b.dtype
    if isinstance(a, Tensor) and a.dtype is not dtype and (a.dim() > 0 or dtype not in FLOATS):
        dtype = torch.promote_types(a.dtype, dtype)
        b = b.to(dtype)
    if dtype not in FLOATS:
        raise RuntimeError(f"linear_scan needs floats, but a and b promote to {dtype}")
    if dtype in HALVES and not (isinstance(a, Tensor) and a.dtype is dtype):
        # As in PyTorch's arithmetic, a scalar keeps its precision. In bfloat16, 0.999 would be 1.
        h, final = linear_scan(a, b.float(), dim, initial=initial, offsets=offsets, reverse=reverse)
        return h.to(dtype), final.to(dtype)
    shape = b.shape
    if not shape or not has_dim(b, dim):
        raise IndexError(f"Dimension out of range: b has {len(shape)} dimensions, but got {dim}")
    dim %= len(shape)
    if offsets is not None:
        check_offsets(b, offsets)
    factors, a_number = (
        (broadcastable("a", a, b, shape), 0.0) if isinstance(a, Tensor) else number("a", a, b)
    )
    start: Tensor | None
    if isinstance(initial, Tensor):
        extents = [*shape]
        extents[dim : dim + 1] = () if offsets is None else (offsets.shape[0] - 1,)
        start, initial_number = broadcastable("initial", initial, b, tuple(extents)), 0.0
    else:
        start, initial_number = number("initial", initial, b)
    results: tuple[Tensor, Tensor] = ops.linear_scan(
        factors, b, start, dim, offsets, reverse, a_number, initial_number
    )
    return results
