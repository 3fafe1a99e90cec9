"""A sum and a running sum on a Dask cluster, with the bits that they have on one machine.

Upsweep adds by a pairwise tree. A chunk whose size is a power of two is a subtree of it, so only
the top of the tree is built here. Pass a scheduler's address, or a local cluster is started.
"""

import sys
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from distributed import Client
from numpy.typing import NDArray

import upsweep

Floats = NDArray[np.float32]
LONGEST_LOOP = 64  # Upsweep adds a sequence of up to this many from left to right, with no tree.


def by_tree(chunk: Floats) -> Floats:
    """Adding -0 changes no bit, and makes a short last chunk long enough for the tree."""
    missing = LONGEST_LOOP + 1 - len(chunk)
    return np.pad(chunk, (0, missing), constant_values=-0.0) if missing > 0 else chunk


def total(chunk: Floats) -> Any:
    return upsweep.reduce_sum(by_tree(chunk), keepdims=False)


def prefixes(chunk: Floats, left_totals: list[Floats]) -> Floats:
    sums = upsweep.cumsum(by_tree(chunk))[: len(chunk)]
    for left in left_totals:  # From the nearest to the furthest.
        sums += left
    return sums


def tree(x: da.Array) -> list[list[Any]]:
    """The totals of the chunks, then those of pairs of them, and so on up to the whole."""
    size = x.chunksize[0]
    if size & (size - 1) or size <= LONGEST_LOOP or set(x.chunks[0][:-1]) - {size}:
        raise ValueError("all chunks but the last must have one size: a power of two, from 128")
    levels = [[delayed(total)(chunk) for chunk in x.to_delayed()]]
    while len(below := levels[-1]) > 1:
        pairs = [left + right for left, right in zip(below[::2], below[1::2], strict=False)]
        levels.append(pairs + below[2 * len(pairs) :])
    return levels


def distributed_sum(x: da.Array) -> Any:
    return tree(x)[-1][0]


def distributed_cumsum(x: da.Array) -> Any:
    levels = tree(x)
    parts = []
    for i, (chunk, size) in enumerate(zip(x.to_delayed(), x.chunks[0], strict=True)):
        # Each set bit of a chunk's number stands for one whole subtree to its left.
        lefts = [level[(i >> bit) - 1] for bit, level in enumerate(levels) if i >> bit & 1]
        parts.append(da.from_delayed(delayed(prefixes)(chunk, lefts), (size,), x.dtype))
    return da.concatenate(parts)


if __name__ == "__main__":
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(sys.argv[1]) if len(sys.argv) > 1 else Client(**local):
        values = np.random.default_rng(0).standard_normal(13 * 2**14 + 40, np.float32)
        for size in 2**14, 2**16:
            x = da.from_array(values, size)
            sums_agree = distributed_sum(x).compute() == upsweep.reduce_sum(values)[0]
            scans_agree = np.array_equal(distributed_cumsum(x).compute(), upsweep.cumsum(values))
            print(f"{x.npartitions} chunks: same sum: {sums_agree}, same cumsum: {scans_agree}")
