"""Workload files, and inputs with their distributions. Only offsets are Upsweep's own values."""

import importlib
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Spec = dict[str, Any]

PORTS = {
    "Scan": ["initial_state", "scan_input"],
    "LinearScan": ["initial_state", "a", "b"],
    "ScatterElements": ["data", "indices", "updates"],
    "ScatterND": ["data", "indices", "updates"],
}


def dtype_of(spec: Spec) -> np.dtype[Any]:
    if spec["dtype"] == "bfloat16":
        importlib.import_module("ml_dtypes")  # It teaches NumPy the name.
    return np.dtype(str(spec["dtype"]))


@dataclass(frozen=True)
class Workload:
    name: str
    op: str
    settings: dict[str, Any]
    inputs: list[Spec]
    in_place: bool = False
    has_offsets: bool = False  # They are then the last input.

    @property
    def shape(self) -> tuple[int, ...]:
        """Of x, scan_input, b or data."""
        return tuple(self.inputs[-1 - self.has_offsets if self.op.endswith("Scan") else 0]["shape"])

    @property
    def input_bytes(self) -> int:
        try:
            return sum(math.prod(s["shape"]) * dtype_of(s).itemsize for s in self.inputs)
        except (TypeError, KeyError, ImportError):
            return 0  # NumPy cannot make these inputs, which is reported when it tries.

    @property
    def axis(self) -> int:
        return int(self.settings.get("axis", 0)) % len(self.shape)

    @property
    def axes(self) -> tuple[int, ...]:
        rank = len(self.shape)
        return tuple(sorted(axis % rank for axis in self.settings.get("axes") or range(rank)))

    @property
    def kept_shape(self) -> tuple[int, ...]:
        return tuple(extent for d, extent in enumerate(self.shape) if d not in self.axes)

    @property
    def reduction(self) -> str:
        return str(self.settings.get("reduction", "none"))

    @property
    def scatters_rows(self) -> bool:
        """Whether it is a ScatterND with a list of indices into the first axis."""
        return self.op == "ScatterND" and list(self.inputs[1]["shape"][1:]) == [1]

    def flag(self, name: str) -> bool:
        return bool(self.settings.get(name, 0))

    def along(self, index: int | slice) -> tuple[int | slice, ...]:
        """Applies `index` to the axis."""
        return (slice(None),) * self.axis + (index,)


def read_cases(path: Path) -> list[Spec]:
    """The cases of a workload file, each with its own `op` if the file names one."""
    root = json.loads(path.read_bytes())
    return [({"op": root["op"]} if "op" in root else {}) | case for case in root["cases"]]


def to_workload(case: Spec) -> Workload:
    op = case.get("op", "").removeprefix("ai.onnx.")
    settings = case.get("attrs", {}) | case.get("args", {})
    given = case.get("inputs", {})
    has_offsets = "offsets" in given
    inputs = [given.get(port) for port in PORTS.get(op, ["x"]) + ["offsets"] * has_offsets]
    return Workload(case["name"], op, settings, inputs, bool(case.get("in_place")), has_offsets)


def with_row_index(case: Spec) -> Spec:
    """Turns a ScatterElements that moves whole rows into the ScatterND that does the same work.

    Nobody who has one index for each row repeats it across the row: they call `index_add` or its
    kin. Any other case is returned as it is.
    """
    w = to_workload(case)
    if w.op != "ScatterElements" or not all(w.inputs) or len(w.shape) != 2 or w.axis != 0:
        return case
    indices = w.inputs[1]
    if not indices.get("dist", "").endswith("Rows") or tuple(indices["shape"][1:]) != w.shape[1:]:
        return case
    rows = indices | {"shape": [indices["shape"][0], 1], "max": integer_range(indices, w)[1]}
    return {key: value for key, value in case.items() if key != "args"} | {
        "op": "ScatterND",
        "attrs": {key: value for key, value in w.settings.items() if key != "axis"},
        "inputs": case["inputs"] | {"indices": rows},
    }


def integer_range(spec: Spec, workload: Workload) -> tuple[int, int]:
    high = 100
    if workload.op.startswith("Scatter") and spec is workload.inputs[1]:
        high = min(workload.shape) if workload.op == "ScatterND" else workload.shape[workload.axis]
    return spec.get("min", 0), spec.get("max", high)


def upsweep_draws(seed: int, count: int) -> Array:
    """The numbers from 0 to below 1 that tools/formats/fill.hpp draws, by SplitMix64."""
    z: Array = np.arange(1, count + 1, dtype=np.uint64) * 0x9E3779B97F4A7C15
    z += seed * 0xD1342543DE82EF95 % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9
    z = (z ^ z >> 27) * 0x94D049BB133111EB
    return np.asarray(((z ^ z >> 31) >> 11) * 2.0**-53)


def generate_offsets(spec: Spec, workload: Workload) -> Array:
    """These are Upsweep's own, since a power law's longest segment varies widely between draws."""
    count, dist = spec["shape"][0] - 1, spec.get("dist", "uniformOffsets")
    length = workload.shape[workload.axis]
    draws = upsweep_draws(spec.get("seed", len(workload.inputs) - 1), count)
    if dist == "uniformOffsets":
        weights = draws
    elif dist == "powerLawOffsets":
        weights = 1 / (1 - draws)
    elif dist == "hotOffsets":
        weights = np.full(count, float(spec.get("min", 0)))
        weights[(count - 1) // 2] += max(0, length - weights.sum())
    else:
        raise ValueError(f"unknown dist {dist!r}")
    ends = np.cumsum(weights)
    return np.append(0, np.rint(ends * (length / ends[-1]))).astype(dtype_of(spec))


def generate(spec: Spec, workload: Workload) -> Array:
    dtype, shape = dtype_of(spec), tuple(spec["shape"])
    random = np.random.default_rng(spec.get("seed", 0))
    if workload.has_offsets and spec is workload.inputs[-1]:
        return generate_offsets(spec, workload)
    dist = spec.get("dist", "uniform" if "float" in spec["dtype"] else "randint")
    low, high = integer_range(spec, workload)
    if dist in ("uniform", "normal", "sign"):
        # These values do not steer any kernel, so a block of them can repeat.
        count = min(math.prod(shape), 1_000_003)
        unit = random.normal(size=count) if dist == "normal" else random.random(count)
        scaled = spec.get("offset", 0) + spec.get("scale", 1) * unit
        block = np.where(unit < 0.5, -1, 1) if dist == "sign" else scaled
        return np.resize(block.astype(dtype), shape)
    if dist == "constant":
        return np.full(shape, spec["value"], dtype)
    if dist == "randint":
        return random.integers(low, high, shape, dtype)
    if dist == "permutation":
        axis = workload.axis
        ramp = np.arange(shape[axis], dtype=dtype).reshape((-1,) + (1,) * (len(shape) - axis - 1))
        ramps = np.broadcast_to(ramp, shape).copy()
        return random.permuted(ramps, axis=axis, out=ramps)
    rows = shape[:-1] + (1,) if len(shape) > 1 else shape
    if dist == "randintRows":
        picks = random.integers(low, high, rows)
    elif dist == "hotRows":
        picks = random.integers(low, high, rows)
        picks.flat[::2] = low
    elif dist == "sortedRows":
        picks = np.sort(random.integers(low, high, rows), axis=None).reshape(rows)
    elif dist == "zipfRows":
        weights = np.cumsum(1 / np.arange(1, high + 1))
        picks = np.searchsorted(weights, random.random(rows) * weights[-1])
    else:
        raise ValueError(f"unknown dist {dist!r}")
    return np.broadcast_to(picks.astype(dtype), shape).copy()


def load_inputs(workload: Workload, paths: list[Path]) -> list[Array]:
    """A .npy file cannot name bfloat16, so each array is given its type again."""
    arrays = [np.asarray(np.load(path, mmap_mode="c")) for path in paths]
    return [array.view(dtype_of(spec)) for array, spec in zip(arrays, workload.inputs, strict=True)]


def save_inputs(workload: Workload, stem: Path) -> list[Path]:
    paths = [Path(f"{stem}-{k}.npy") for k in range(len(workload.inputs))]
    for path, spec in zip(paths, workload.inputs, strict=True):
        np.save(path, generate(spec, workload))
    return paths
