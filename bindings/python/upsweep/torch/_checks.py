"""Which calls Upsweep takes. PyTorch gets the others, and so raises its own errors for bad ones."""

from __future__ import annotations

import operator
from collections.abc import Callable
from numbers import Integral
from typing import Any, NoReturn

import torch
from torch import Tensor

HALVES = (torch.float16, torch.bfloat16)
FLOATS = frozenset((*HALVES, torch.float32, torch.float64))
INTEGERS = frozenset((torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64))
NUMBERS = FLOATS | INTEGERS
ALL_TYPES = NUMBERS | {torch.bool}
INDEX_TYPES = frozenset((torch.int32, torch.int64))
PYTHON_NUMBERS = (int, float)
MOST_AXES = 32


def takes(x: Tensor, types: frozenset[torch.dtype] = ALL_TYPES) -> bool:
    return (
        isinstance(x, Tensor)
        and x.dtype in types
        and (x.is_cuda or x.is_cpu or x.is_meta)
        and x.layout is torch.strided
        and x.dim() <= MOST_AXES
    )


def has_dim(x: Tensor, dim: int) -> bool:
    """A scalar counts as one element along one axis."""
    rank = x.ndim or 1
    is_integer = type(dim) is int or (isinstance(dim, Integral) and type(dim) is not bool)
    return is_integer and -rank <= dim < rank


def go_together(x: Tensor, index: Tensor, src: Tensor) -> bool:
    return (
        takes(x)
        and isinstance(src, Tensor)
        and isinstance(index, Tensor)
        and src.dtype is x.dtype
        and index.dtype in INDEX_TYPES
        and src.layout is index.layout is torch.strided
        and x.device == index.device == src.device
    )


def takes_index_add(x: Tensor, dim: int, index: Tensor, src: Tensor) -> bool:
    if not (go_together(x, index, src) and has_dim(x, dim) and index.dim() <= 1):
        return False
    wanted = [*x.shape]
    if not wanted:
        return bool(src.dim() == 0 and index.numel() == 1)
    wanted[dim] = index.numel()
    return [*src.shape] == wanted


def takes_scatter(x: Tensor, dim: int, index: Tensor, src: Tensor) -> bool:
    if not (go_together(x, index, src) and has_dim(x, dim)):
        return False
    extents, reach, given = [*x.shape] or [1], index.shape or (1,), src.shape or (1,)
    if not len(extents) == len(reach) == len(given):
        return False
    extents[dim] = reach[dim]  # Along `dim`, the index may be longer than `x`.
    # Most often, all three agree.
    return (reach == given and [*reach] == extents) or (
        all(map(operator.le, reach, given)) and all(map(operator.le, reach, extents))
    )


def takes_segments(x: Tensor, dim: int, segments: Tensor, by_lengths: bool) -> bool:
    """`segments` has a list of offsets or lengths for each place in the dimensions before `dim`."""
    return (
        takes(x, FLOATS)
        and takes(segments, INDEX_TYPES)
        and has_dim(x, dim)
        and x.dim() > 0
        and segments.device == x.device
        and (by_lengths or segments.numel() > 0 or segments.dim() > 1)
        and segments.dim() == dim % x.dim() + 1
        and segments.shape[:-1] == x.shape[: segments.dim() - 1]
    )


def widened(x: Tensor) -> Tensor:
    return x.float() if x.dtype in HALVES else x


def widens_to(given: torch.dtype, wanted: torch.dtype) -> bool:
    """Whether the kernels can read the one type and give the other, so that no cast is needed."""
    if wanted is torch.int64:
        return given not in FLOATS
    return given is wanted or (wanted is torch.float32 and given in HALVES)


def refuse(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> NoReturn:
    """Raises PyTorch's error for a bad call of its `function`, and otherwise says what we lack."""
    function(*arguments, **keywords)
    x = arguments[0]
    raise NotImplementedError(
        f"upsweep.torch.{function.__name__} takes dense tensors of floats, integers or bool, on "
        f"the CPU or CUDA, but got {keywords.get('dtype') or x.dtype}, {x.layout}, on {x.device}"
    )


def deliver(result: Tensor, out: Tensor | None) -> Tensor:
    """Treats `out` as PyTorch's functions do."""
    if out is None:
        return result
    if torch.is_grad_enabled() and (result.requires_grad or out.requires_grad):
        raise RuntimeError(
            "functions with out=... arguments don't support automatic differentiation, but one of "
            "the arguments requires grad"
        )
    if out.dtype is not result.dtype or out.device != result.device:
        raise RuntimeError(
            f"Expected out tensor to have dtype {result.dtype} on {result.device}, but got "
            f"{out.dtype} on {out.device} instead"
        )
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def result_type(
    x: Tensor, dtype: torch.dtype | None, out: Tensor | None, widens_under_autocast: bool
) -> torch.dtype:
    """That of PyTorch's sums and products."""
    if dtype is not None:
        return dtype
    if out is not None:
        return out.dtype
    if x.dtype in HALVES and widens_under_autocast and torch.is_autocast_enabled(x.device.type):
        return torch.float32
    return x.dtype if x.dtype.is_floating_point or x.dtype.is_complex else torch.int64
