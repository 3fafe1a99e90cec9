"""What a peer is, and how one is timed."""

import os
import statistics
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from .workloads import Array, Workload

Run = Callable[[], Any]


class LeftOut(Exception):
    """The peer has no way to run this workload."""


class Peer(ABC):
    version: str

    def prepare(self, workload: Workload, inputs: list[Array]) -> Run:
        """Puts the inputs where the peer computes. The result starts one run."""
        if workload.in_place or {"noop_with_empty_axes", "flip_output"} & set(workload.settings):
            raise LeftOut("this form is not compared")
        arrays = [self.upload(array) for array in inputs]
        if workload.op in ("CumSum", "CumProd"):
            return self.cumulative(workload, *arrays)
        if workload.op == "Scan" and not workload.flag("reverse"):
            return self.scan(workload, *arrays)
        if workload.op == "ScatterElements":
            return self.scatter(workload, *arrays)
        if workload.op.startswith("Reduce"):
            return self.reduce(workload, *arrays)
        raise LeftOut(f"has no {workload.op}")

    @abstractmethod
    def upload(self, array: Array) -> Any: ...

    @abstractmethod
    def cumulative(self, w: Workload, x: Any) -> Run: ...

    @abstractmethod
    def scan(self, w: Workload, state: Any, x: Any) -> Run: ...

    @abstractmethod
    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run: ...

    @abstractmethod
    def reduce(self, w: Workload, x: Any) -> Run: ...

    def wait(self, result: Any) -> Any:
        """Returns `result` once the run that gave it has finished."""
        return result

    def download(self, result: Any) -> Array:
        return np.asarray(result)


def core_count() -> int:
    return len(os.sched_getaffinity(0))


def reduction_name(w: Workload) -> str:
    """Of the function that NumPy and its likes have for a Reduce operator."""
    name = w.op.removeprefix("Reduce").lower()
    if name not in ("sum", "prod", "min", "max", "mean"):
        raise LeftOut(f"has no {w.op}")
    return name


def index_grid(xp: Any, w: Workload, indices: Any) -> list[Any]:
    """For each axis, the coordinates of a scatter's destinations, in shapes that broadcast."""
    rank = indices.ndim
    return [
        indices
        if d == w.axis
        else xp.arange(extent, dtype=indices.dtype).reshape((-1,) + (1,) * (rank - d - 1))
        for d, extent in enumerate(indices.shape)
    ]


def seconds_each(peer: Peer, run: Run, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        result = run()
    peer.wait(result)
    return (time.perf_counter() - start) / repeats


def median_seconds(peer: Peer, run: Run) -> float:
    """Warms the device for 50 ms, then times batches of about 10 ms. A slow peer gets fewer."""
    start = time.perf_counter()
    each = seconds_each(peer, run, 1)
    if each > 0.5:
        return each
    if each > 0.05:
        return statistics.median([each, *(seconds_each(peer, run, 1) for _ in range(2))])
    samples: list[float] = []
    while len(samples) < 5:
        warm = time.perf_counter() - start > 0.05
        each = seconds_each(peer, run, max(1, min(500, int(0.01 / each))))
        if warm:
            samples.append(each)
    return statistics.median(samples)
