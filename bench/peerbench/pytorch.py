"""PyTorch, called directly and through torch.compile."""

import importlib
from typing import Any

import numpy as np

from .peer import LeftOut, Peer, Run, core_count, reduction_name, repeated_across_rows
from .workloads import Array, Workload

REDUCTIONS = {"mul": "prod", "max": "amax", "min": "amin"}


class PyTorch(Peer):
    def __init__(self, device: str, deterministic: bool = False) -> None:
        import torch
        import torch.utils.deterministic

        self.torch: Any = torch
        self.device = device
        self.version = str(torch.__version__)
        torch.set_num_threads(core_count())
        torch.use_deterministic_algorithms(deterministic)
        torch.utils.deterministic.fill_uninitialized_memory = False
        self.wait(torch.zeros(1, device=device))

    def upload(self, array: Array) -> Any:
        if self.device == "cpu":
            array = np.array(array)
        if array.dtype.name == "bfloat16":  # PyTorch does not know NumPy's.
            return self.upload(array.view(np.int16)).view(self.torch.bfloat16)
        return self.torch.from_numpy(array).to(self.device)

    def empty_like(self, x: Any) -> Any:
        # NumPy asks for huge pages, as Upsweep does.
        if self.device == "cpu":
            memory = np.empty(x.shape, f"i{x.element_size()}")
            return self.torch.from_numpy(memory).view(x.dtype)
        return self.torch.empty_like(x)

    def cumulative(self, w: Workload, x: Any) -> Run:
        function = self.torch.cumprod if w.op == "CumProd" else self.torch.cumsum
        out = self.empty_like(x)
        axis, reverse, exclusive = w.axis, w.flag("reverse"), w.flag("exclusive")

        def run() -> Any:
            source, target = x.flip(axis) if reverse else x, out
            if exclusive:
                out.select(axis, 0).fill_(int(w.op == "CumProd"))
                source, target = source[w.along(slice(-1))], out[w.along(slice(1, None))]
            function(source, axis, dtype=x.dtype, out=target)
            return out.flip(axis) if reverse else out

        return run

    def scan(self, w: Workload, state: Any, x: Any) -> Run:
        out, axis = self.empty_like(x), w.axis
        start = state.unsqueeze(axis)
        return lambda: self.torch.cumsum(x, axis, dtype=x.dtype, out=out).add_(start)

    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run:
        torch, out = self.torch, self.empty_like(data)
        # Its own index type, converted outside the timing.
        arguments = (data, w.axis, indices.long(), updates)
        if w.reduction in ("none", "add"):
            function = torch.scatter if w.reduction == "none" else torch.scatter_add
            return lambda: function(*arguments, out=out)
        if w.reduction == "mul" and torch.are_deterministic_algorithms_enabled():
            raise LeftOut("has no scatter that multiplies")
        mode = REDUCTIONS[w.reduction]
        return lambda: torch.scatter_reduce(*arguments, mode, out=out)

    def row_scatters(self, w: Workload, data: Any, rows: Any, updates: Any) -> list[Run]:
        torch, out, rows = self.torch, self.empty_like(data), rows.long()
        # An expanded index is a view, so this reads one index for each row too.
        expanded = self.scatter(w, data, repeated_across_rows(torch, rows, updates), updates)
        if w.reduction in ("none", "add"):
            function = torch.index_copy if w.reduction == "none" else torch.index_add
            return [lambda: function(data, 0, rows, updates, out=out), expanded]
        if torch.are_deterministic_algorithms_enabled():
            return [expanded]  # That mode refuses index_reduce.
        mode = REDUCTIONS[w.reduction]
        return [lambda: torch.index_reduce(data, 0, rows, updates, mode, out=out), expanded]

    def reduce(self, w: Workload, x: Any) -> Run:
        torch, name, axes = self.torch, reduction_name(w), w.axes
        out = self.empty_like(x.new_empty(w.kept_shape))
        if name in ("min", "max"):
            return lambda: getattr(torch, "a" + name)(x, axes, out=out)
        if name != "prod":
            return lambda: getattr(torch, name)(x, axes, dtype=x.dtype, out=out)

        # prod takes one axis at a time, so neighbours are merged first.
        for axis in reversed(axes):
            if axis - 1 in axes:
                x = x.flatten(axis - 1, axis)
        starts = [axis for axis in axes if axis - 1 not in axes]
        dims = [start - sum(a < start and a not in starts for a in axes) for start in starts]

        def run() -> Any:
            partial = x
            for dim in reversed(dims[1:]):
                partial = torch.prod(partial, dim, dtype=x.dtype)
            return torch.prod(partial, dims[0], dtype=x.dtype, out=out)

        return run

    def other(self, w: Workload, *arrays: Any) -> Run:
        torch, x, axis = self.torch, arrays[0], w.axis
        if any(map(w.flag, ("reverse", "exclusive", "select_last_index"))):
            raise LeftOut("this form is not compared")
        if w.op in ("LogCumSumExp", "ArgMax", "ArgMin"):
            return lambda: getattr(torch, w.op.lower())(x, axis)
        if w.op in ("CumMax", "CumMin"):  # These always find the positions too.
            return lambda: getattr(torch, w.op.lower())(x, axis).values
        if w.op == "SegmentReduce" and axis == 0:
            return lambda: torch.segment_reduce(x, w.reduction, offsets=arrays[1], unsafe=True)
        return super().other(w, *arrays)

    def wait(self, result: Any) -> Any:
        if self.device == "cuda":
            self.torch.cuda.synchronize()
        return result

    def download(self, result: Any) -> Array:
        return np.asarray(result.cpu())

    def free_cached_memory(self) -> None:
        if self.device == "cuda":
            self.torch.cuda.empty_cache()


class TorchCompile(PyTorch):
    """The same calls, each compiled for its exact shapes in torch.compile's default mode."""

    def __init__(self, device: str, backend: str = "inductor") -> None:
        super().__init__(device)
        self.backend = backend
        # Each workload compiles the same few functions again, which PyTorch limits to 8 times.
        config = importlib.import_module("torch._dynamo.config")
        for limit in "cache_size_limit", "accumulated_cache_size_limit":
            setattr(config, limit, 1_000_000)

    def compiled(self, run: Run) -> Run:
        result: Run = self.torch.compile(run, backend=self.backend, fullgraph=True, dynamic=False)
        return result

    def prepare(self, workload: Workload, inputs: list[Array]) -> list[Run]:
        runs = super().prepare(workload, inputs)
        return runs if workload.op == "Scan" else [self.compiled(run) for run in runs]

    def scan(self, w: Workload, state: Any, x: Any) -> Run:
        # The addition stays outside: PyTorch 2.11's compiler fails when it fuses it with the scan.
        sums, start = self.compiled(self.cumulative(w, x)), state.unsqueeze(w.axis)
        return lambda: sums().add_(start)

    def empty_like(self, x: Any) -> Any:
        return None  # Compiled code allocates its results, and a given `out` can cost it a copy.

    def cumulative(self, w: Workload, x: Any) -> Run:
        torch, axis, reverse, exclusive = self.torch, w.axis, w.flag("reverse"), w.flag("exclusive")
        function, identity = (torch.cumprod, 1) if w.op == "CumProd" else (torch.cumsum, 0)
        shift = (0, 0) * (x.ndim - axis - 1) + (1, -1)

        def run() -> Any:
            source = x.flip(axis) if reverse else x
            if exclusive:
                source = torch.nn.functional.pad(source, shift, value=identity)
            result = function(source, axis, dtype=x.dtype)
            return result.flip(axis) if reverse else result

        return run
