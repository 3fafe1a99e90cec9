"""NumPy, and the two libraries that follow it: CuPy and JAX."""

import math
from typing import Any

import numpy as np

from .peer import LeftOut, Peer, Run, index_grid, reduction_name, repeated_across_rows
from .workloads import Array, Workload


class NumPy(Peer):
    def __init__(self) -> None:
        self.xp: Any = np
        self.version = np.__version__

    def upload(self, array: Array) -> Any:
        return np.array(array)

    def destination(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return np.empty(shape, dtype)

    def accumulate(self, w: Workload, x: Any, out: Any) -> Any:
        function = self.xp.cumprod if w.op == "CumProd" else self.xp.cumsum
        # With no axis, CuPy takes CUB's kernel.
        return function(x, axis=w.axis if x.ndim > 1 else None, dtype=x.dtype, out=out)

    def cumulative(self, w: Workload, x: Any) -> Run:
        exclusive = w.flag("exclusive")
        out = self.xp.empty_like(x) if exclusive else self.destination(x.shape, x.dtype)
        # Reversed views cost nothing, so the result may stay one.
        direction = w.along(slice(None, None, -1 if w.flag("reverse") else 1))
        source = x[direction]

        def run() -> Any:
            if not exclusive:
                return self.accumulate(w, source, out)[direction]
            out[w.along(0)] = int(w.op == "CumProd")
            self.accumulate(w, source[w.along(slice(-1))], out[w.along(slice(1, None))])
            return out[direction]

        return run

    def scan(self, w: Workload, state: Any, x: Any) -> Run:
        out, start = self.destination(x.shape, x.dtype), self.xp.expand_dims(state, w.axis)

        def run() -> Any:
            sums = self.accumulate(w, x, out)
            return self.xp.add(sums, start, out=sums)

        return run

    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run:
        xp = self.xp
        out = xp.empty_like(data)
        strides = [math.prod(data.shape[d + 1 :]) for d in range(data.ndim)]
        grid = index_grid(xp, w, indices)
        offsets = sum(grid[d] * strides[d] for d in range(data.ndim) if d != w.axis)

        def run() -> Any:
            xp.copyto(out, data)
            # A flat index takes the fast path of ufunc.at.
            flat = indices if data.ndim == 1 else (indices * strides[w.axis] + offsets).ravel()
            self.apply_at(w, out.ravel(), flat, updates.ravel())
            return out

        return run

    def row_scatters(self, w: Workload, data: Any, rows: Any, updates: Any) -> list[Run]:
        out = self.xp.empty_like(data)

        def run() -> Any:
            self.xp.copyto(out, data)
            self.apply_at(w, out, rows, updates)
            return out

        return [run, self.scatter(w, data, repeated_across_rows(self.xp, rows, updates), updates)]

    def apply_at(self, w: Workload, out: Any, indices: Any, updates: Any) -> None:
        if w.reduction == "none":
            out[indices] = updates
        else:
            names = {"add": "add", "mul": "multiply", "max": "maximum", "min": "minimum"}
            getattr(self.xp, names[w.reduction]).at(out, indices, updates)

    def reduce(self, w: Workload, x: Any) -> Run:
        name = reduction_name(w)
        out = self.destination(w.kept_shape, x.dtype)
        options = {"axis": w.axes if w.kept_shape else None, "out": out}
        options |= {} if name in ("min", "max") else {"dtype": x.dtype}
        return lambda: getattr(x, name)(**options)


class CuPy(NumPy):
    def __init__(self) -> None:
        import cupy

        self.xp = cupy
        self.version = cupy.__version__
        self.wait(cupy.zeros(1))

    def upload(self, array: Array) -> Any:
        return self.xp.asarray(array)

    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run:
        if w.reduction == "mul":
            raise LeftOut("has no scatter that multiplies")
        return super().scatter(w, data, indices, updates)

    def destination(self, shape: tuple[int, ...], dtype: Any) -> Any:
        return None  # Its pool makes a new array free, while a given one costs it another copy.

    def wait(self, result: Any) -> Any:
        self.xp.cuda.Device().synchronize()
        return result

    def download(self, result: Any) -> Array:
        return np.asarray(result.get())

    def free_cached_memory(self) -> None:
        self.xp.get_default_memory_pool().free_all_blocks()


class Jax(Peer):
    def __init__(self, platform: str) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)
        self.jax: Any = jax
        self.device = jax.devices(platform)[0]
        self.version = jax.__version__

    def upload(self, array: Array) -> Any:
        return self.jax.device_put(array, self.device)

    def compiled(self, function: Any, *arrays: Any) -> Run:
        jitted = self.jax.jit(function)
        return lambda: jitted(*arrays)

    def cumulative(self, w: Workload, x: Any) -> Run:
        lax = self.jax.lax
        product, reverse = w.op == "CumProd", w.flag("reverse")

        def function(x: Any) -> Any:
            if w.flag("exclusive"):
                shift = (-1, 1, 0) if reverse else (1, -1, 0)
                padding = [shift if d == w.axis else (0, 0, 0) for d in range(x.ndim)]
                x = lax.pad(x, np.array(int(product), x.dtype), padding)
            return (lax.cumprod if product else lax.cumsum)(x, axis=w.axis, reverse=reverse)

        return self.compiled(function, x)

    def scan(self, w: Workload, state: Any, x: Any) -> Run:
        def function(state: Any, x: Any) -> Any:
            return self.jax.lax.cumsum(x, axis=w.axis) + self.jax.numpy.expand_dims(state, w.axis)

        return self.compiled(function, state, x)

    def apply_at(self, w: Workload, data: Any, places: Any, updates: Any) -> Any:
        method = {"none": "set", "mul": "multiply"}.get(w.reduction, w.reduction)
        return getattr(data.at[places], method)(updates, unique_indices=w.flag("unique_indices"))

    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run:
        def function(data: Any, indices: Any, updates: Any) -> Any:
            return self.apply_at(w, data, tuple(index_grid(self.jax.numpy, w, indices)), updates)

        return self.compiled(function, data, indices, updates)

    def row_scatters(self, w: Workload, data: Any, rows: Any, updates: Any) -> list[Run]:
        return [self.compiled(lambda *arrays: self.apply_at(w, *arrays), data, rows, updates)]

    def reduce(self, w: Workload, x: Any) -> Run:
        name = reduction_name(w)
        options = {} if name in ("min", "max") else {"dtype": x.dtype}
        if np.issubdtype(x.dtype, np.floating):
            options = {}  # It then accumulates 16-bit floats in float32, as Upsweep does.
        return self.compiled(lambda x: getattr(x, name)(axis=w.axes, **options), x)

    def wait(self, result: Any) -> Any:
        return result.block_until_ready()
