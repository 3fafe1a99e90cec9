"""Puts our kernels in place of PyTorch's own, in its dispatcher.

That holds on every thread, and is below autograd, autocast and subclasses, which work as before.
PyTorch's backward passes are written in these same operators, so they get our kernels too.
"""

from __future__ import annotations

import collections
import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._native import TorchKernel, UnsupportedError
from . import _kernels as kernels
from ._checks import (
    FLOATS,
    INDEX_TYPES,
    NUMBERS,
    has_dim,
    takes,
    takes_index_add,
    takes_scatter,
    widens_to,
)
from ._ops import add_scaled
from ._scatter_reduce import reduce_into
from ._scatters import fitted, has_reduction

# Each of these functions returns NotImplemented, with nothing written, to leave a call to PyTorch.
# `out` is None for a new result, the first argument for a form in place, or the caller's own.


def fits(out: Tensor | None, x: Tensor, dtype: torch.dtype) -> bool:
    return out is None or (out.shape == x.shape and out.dtype is dtype and out.device == x.device)


def scan_with(kernel: TorchKernel, types: frozenset[torch.dtype]) -> Callable[..., Any]:
    def scan(x: Tensor, dim: int, *, out: Tensor | None, dtype: torch.dtype | None = None) -> Any:
        usual = x.dtype if x.dtype in FLOATS or types is FLOATS else torch.int64
        wanted = dtype or (usual if out is None else out.dtype)
        if not (
            takes(x) and x.dim() and has_dim(x, dim) and wanted in types and fits(out, x, wanted)
        ):
            return NotImplemented
        if types is FLOATS and wanted is not x.dtype:
            return NotImplemented
        source = x if widens_to(x.dtype, wanted) else x.to(wanted)
        return kernel(source, dim, None, False, wanted, out=out)

    return scan


def extrema_with(kernel: TorchKernel) -> Callable[..., Any]:
    def extrema(x: Tensor, values: Tensor, indices: Tensor, dim: int, *, out: None) -> Any:
        if not takes(x):
            return NotImplemented
        kernel(x, dim, None, out=(values, indices))
        return None

    return extrema


def index_add(
    x: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None, alpha: float = 1
) -> Any:
    if not (x.dim() and index.dim() and takes_index_add(x, dim, index, source)):
        return NotImplemented
    if isinstance(alpha, complex) or not fits(out, x, x.dtype):
        return NotImplemented
    return add_scaled(x, dim, index, source, alpha, out)


def scatter(
    x: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str = "sum",
    *,
    out: Tensor | None,
    include_self: bool = True,
) -> Any:
    if not (x.dim() and takes_scatter(x, dim, index, src) and has_reduction(x, reduce)):
        return NotImplemented
    if not fits(out, x, x.dtype):
        return NotImplemented
    ours = kernels.SCATTER_REDUCTIONS[reduce]
    return reduce_into(*fitted(x, dim, index, src), ours, include_self, out)


def without_masks(x: Tensor, indices: Sequence[Tensor | None]) -> list[Tensor | None]:
    """Each mask of the right shape becomes an index for each of its dimensions."""
    found: list[Tensor | None] = []
    for index in indices:
        if index is None or index.dtype is not torch.bool or index.dim() == 0:
            found.append(index)
        elif index.shape == x.shape[len(found) : len(found) + index.dim()]:
            found += index.nonzero().unbind(1)
        else:
            found.append(index)
    return found


def index_put(
    x: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool = False,
    unsafe: bool = False,
    *,
    out: Tensor,
) -> Any:
    if not (accumulate and takes(x)):
        return NotImplemented
    indices = without_masks(x, indices)
    dims = [d for d, index in enumerate(indices) if index is not None]
    given = [index for index in indices if index is not None]
    if not given or len(indices) > x.dim():
        return NotImplemented
    if values.dtype is not x.dtype or values.device != x.device:
        return NotImplemented
    if any(index.dtype not in INDEX_TYPES for index in given):
        return NotImplemented
    try:
        given = torch.broadcast_tensors(*(index.to(x.device) for index in given))
        batch, rest = given[0].shape, [n for d, n in enumerate(x.shape) if d not in dims]
        # NumPy's rule: the indices' axes take the place of those that they index, if those are
        # adjacent, and otherwise come first.
        before = dims[0] if dims[-1] - dims[0] == len(dims) - 1 else 0
        updates = values.expand([*rest[:before], *batch, *rest[before:]])
    except RuntimeError:
        return NotImplemented
    updates = updates.movedim(tuple(range(before, before + len(batch))), tuple(range(len(batch))))
    tuples = given[0].unsqueeze(-1) if len(given) == 1 else torch.stack(given, -1)
    data = x.movedim(dims, tuple(range(len(dims))))
    kernels.accumulate_at(data, tuples, updates, out=data)
    return x


cumsum, cumprod = scan_with(kernels.cumsum, NUMBERS), scan_with(kernels.cumprod, NUMBERS)

# For each of PyTorch's operators: our function, and the overloads that it stands in for.
REPLACEMENTS: dict[str, tuple[Callable[..., Any], tuple[str, ...]]] = {
    "cumsum": (cumsum, ("cumsum", "cumsum_", "cumsum.out")),
    "cumprod": (cumprod, ("cumprod", "cumprod_", "cumprod.out")),
    "logcumsumexp": (
        scan_with(kernels.logcumsumexp, FLOATS),
        ("_logcumsumexp", "_logcumsumexp.out"),
    ),
    "cummax": (extrema_with(kernels.cummax), ("_cummax_helper",)),
    "cummin": (extrema_with(kernels.cummin), ("_cummin_helper",)),
    "index_add": (index_add, ("index_add", "index_add_", "index_add.out")),
    "scatter_add": (scatter, ("scatter_add", "scatter_add_", "scatter_add.out")),
    "scatter_reduce": (
        scatter,
        ("scatter_reduce.two", "scatter_reduce_.two", "scatter_reduce.two_out"),
    ),
    "index_put": (index_put, ("_index_put_impl_",)),
}


class Usage(NamedTuple):
    """How many calls of one operator ran on Upsweep's kernels, and how many on PyTorch's."""

    taken: int
    left: int


class State:
    lock = threading.Lock()
    library: torch.library.Library | None = None
    counts: collections.Counter[tuple[str, bool]] = collections.Counter()


def replacement(name: str, ours: Callable[..., Any], overload: str, device: str) -> Any:
    theirs = torch.library.get_kernel(f"aten::{overload}", device)
    in_place = overload.partition(".")[0].endswith("_")

    def kernel(keys: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            result = ours(*arguments, **{"out": arguments[0] if in_place else None, **keywords})
        except UnsupportedError as error:
            # The model still works, but its owner expects results that repeat.
            warnings.warn(f"Upsweep leaves {name} to PyTorch: {error}", stacklevel=2)
            result = NotImplemented
        except (IndexError, ValueError) as error:
            if isinstance(error, IndexError) and device == "CUDA":
                raise  # It is an earlier call's, so PyTorch would not find it again.
            # An index is bad, or operands overlap. PyTorch has its own words for both.
            result = NotImplemented
        is_taken = result is not NotImplemented
        if name != "index_put" or (len(arguments) > 3 and arguments[3]):
            State.counts[name, is_taken] += 1
        return result if is_taken else theirs.call_boxed(keys, *arguments, **keywords)

    return kernel


def enable() -> None:
    """Makes PyTorch's own scans and accumulating scatters run on Upsweep's kernels.

    That holds on every thread until `disable()`, for their forms in place and in backward passes
    too. A call that Upsweep cannot take, as of complex numbers, stays with PyTorch.
    """
    with State.lock, warnings.catch_warnings():
        if State.library is not None:
            return
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        library = torch.library.Library("aten", "IMPL")
        for device in ("CPU", "CUDA") if torch.version.cuda else ("CPU",):
            for name, (ours, overloads) in REPLACEMENTS.items():
                for overload in overloads:
                    kernel = replacement(name, ours, overload, device)
                    library.impl(overload, kernel, device, with_keyset=True)
        State.counts.clear()
        State.library = library


def disable() -> None:
    """Gives PyTorch its own kernels back. No other thread may be in one of those operators."""
    with State.lock:
        if State.library is not None:
            State.library._destroy()
            State.library = None


@contextlib.contextmanager
def enabled() -> Iterator[None]:
    """`enable()` for the length of a `with` block, which should hold the backward pass too."""
    was_enabled = State.library is not None
    enable()
    try:
        yield
    finally:
        if not was_enabled:
            disable()


def usage() -> dict[str, Usage]:
    """The operators that have been called since `enable()`, and how often Upsweep took them."""
    counts = State.counts.copy()
    return {name: Usage(counts[name, True], counts[name, False]) for name, _ in sorted(counts)}
