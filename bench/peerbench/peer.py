"""A peer is another library that computes what Upsweep does."""

import os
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

    def prepare(self, workload: Workload, inputs: list[Array]) -> list[Run]:
        """Puts the inputs where the peer computes.

        Returns each call that a skilled user might write for the workload. The fastest counts.
        """
        rare_settings = {"noop_with_empty_axes", "flip_output"} & set(workload.settings)
        if workload.in_place or rare_settings or any("strides" in s for s in workload.inputs):
            raise LeftOut("this form is not compared")
        if workload.has_offsets and workload.op != "SegmentReduce":
            raise LeftOut("has no scan of segments")
        arrays = [self.upload(array) for array in inputs]
        if workload.op in ("CumSum", "CumProd"):
            return [self.cumulative(workload, *arrays)]
        if workload.op == "Scan" and not workload.flag("reverse"):
            return [self.scan(workload, *arrays)]
        if workload.op == "ScatterElements":
            return [self.scatter(workload, *arrays)]
        if workload.scatters_rows:
            data, indices, updates = arrays
            return self.row_scatters(workload, data, indices.reshape(-1), updates)
        if workload.op.startswith("Reduce"):
            return [self.reduce(workload, *arrays)]
        return [self.other(workload, *arrays)]

    @abstractmethod
    def upload(self, array: Array) -> Any: ...

    @abstractmethod
    def cumulative(self, w: Workload, x: Any) -> Run: ...

    @abstractmethod
    def scan(self, w: Workload, state: Any, x: Any) -> Run: ...

    @abstractmethod
    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run: ...

    @abstractmethod
    def row_scatters(self, w: Workload, data: Any, rows: Any, updates: Any) -> list[Run]: ...

    @abstractmethod
    def reduce(self, w: Workload, x: Any) -> Run: ...

    def other(self, w: Workload, *arrays: Any) -> Run:
        """For the operators that only some peers are asked for."""
        raise LeftOut(f"has no {w.op}")

    def wait(self, result: Any) -> Any:
        """Returns `result` once the run that gave it has finished."""
        return result

    def download(self, result: Any) -> Array:
        return np.asarray(result)

    def free_cached_memory(self) -> None:  # noqa: B027 (most peers keep none)
        """Gives back the device memory of earlier workloads, since the other peers need it too."""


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


def repeated_across_rows(xp: Any, rows: Any, updates: Any) -> Any:
    """A view of `rows` with the shape of `updates`, as a scatter of elements takes it."""
    return xp.broadcast_to(rows.reshape((-1,) + (1,) * (updates.ndim - 1)), updates.shape)
