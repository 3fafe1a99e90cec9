"""Times ONNX models in ONNX Runtime, with and without Upsweep's plugin, and compares the outputs.

./dev exec python bench/onnx_models.py [--piper VOICE.onnx]
"""

import argparse
import statistics
import time
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

import upsweep

Inputs = dict[str, NDArray[Any]]


def parse(text: str) -> bytes:
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]>{text}')
    return bytes(model.SerializeToString())


def recurrence(steps: int, channels: int) -> tuple[bytes, Inputs]:
    model = parse("""
    g (float[C] h0, float[T, C] as, float[T, C] bs) => (float[C] last, float[T, C] hs) {
        last, hs = Scan(h0, as, bs) <num_scan_inputs = 2, body = step (h, a, b) => (n, y) {
            p = Mul(h, a)  n = Add(p, b)  y = Identity(n)
        }>
    }""")
    a, b = np.random.default_rng(0).random((2, steps, channels), np.float32)
    return model, {"h0": np.zeros(channels, np.float32), "as": a, "bs": b}


def row_scatter_add(op: str, rows: int, updates: int, width: int) -> tuple[bytes, Inputs]:
    model = parse(f"""
    g (float[R, W] data, int64[N, K] indices, float[N, W] updates) => (float[R, W] y) {{
        y = {op} <reduction = "add"> (data, indices, updates)
    }}""")
    random = np.random.default_rng(0)
    indices = random.integers(rows, size=(updates, 1))
    return model, {
        "data": np.zeros((rows, width), np.float32),
        "indices": indices if op == "ScatterND" else indices.repeat(width, 1),
        "updates": random.random((updates, width), np.float32),
    }


def chained_scatters(count: int, rows: int, width: int) -> tuple[bytes, Inputs]:
    """As a cache is updated. All but the first can work in place."""
    nodes = "".join(f"v{i + 1} = ScatterElements(v{i}, indices, row) " for i in range(count))
    model = parse(f"""
    g (float[{rows}, {width}] v0, int64[1, W] indices, float[1, W] row) => (float[] y) {{
        {nodes}  y = Relu(v{count})
    }}""")
    row = np.ones((1, width), np.float32)
    return model, {"v0": row.repeat(rows, 0), "indices": row.astype(np.int64), "row": row}


def time_opening(nodes: int) -> None:
    chain = "".join(f"v{i + 1} = CumSum(v{i}, axis) " for i in range(nodes))
    model = parse(f"g (float[N] v0) => (float[N] v{nodes}) <int64 axis = {{0}}> {{ {chain} }}")
    times = []
    for enabled in (False, True):
        start = time.perf_counter()
        make_session(model, enabled)
        times.append(1e3 * (time.perf_counter() - start))
    alone, ours = times
    print(
        f"| Opening a model of {nodes} CumSum | {alone:.0f} | {ours:.0f} | {alone / ours:.2f} | |"
    )


def piper(path: str) -> tuple[str, Inputs]:
    """With its two noise scales at 0, a voice says the same thing each time."""
    phonemes = np.random.default_rng(0).integers(14, 60, (1, 100))
    return path, {
        "input": phonemes,
        "input_lengths": np.array([phonemes.size]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def make_session(model: bytes | str, enabled: bool) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    # The sessions take turns, so neither's threads may spin on into the other's run.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    if enabled:
        upsweep.ort.enable(options)
    return onnxruntime.InferenceSession(model, options)


def compare(name: str, model: bytes | str, inputs: Inputs, runs: int) -> None:
    sessions = [make_session(model, enabled) for enabled in (False, True)]
    outputs = zip(*(session.run(None, inputs) for session in sessions), strict=True)
    difference = max(abs(ours - theirs).max() / abs(theirs).max() for theirs, ours in outputs)
    times: list[list[float]] = [[], []]
    for _ in range(runs):
        for session, taken in zip(sessions, times, strict=True):
            start = time.perf_counter()
            session.run(None, inputs)
            taken.append(1e3 * (time.perf_counter() - start))
    alone, together = map(statistics.median, times)
    print(f"| {name} | {alone:.1f} | {together:.1f} | {alone / together:.2f} | {difference:.0e} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--piper", metavar="VOICE.onnx", help="a Piper voice with one speaker")
    parser.add_argument("--runs", type=int, default=21)
    arguments = parser.parse_args()

    print(f"ONNX Runtime {onnxruntime.__version__} on {upsweep.Device.cpu().name}\n")
    print("| model | alone, ms | with Upsweep, ms | speed-up | difference |")
    print("|---|--:|--:|--:|--:|")
    runs = arguments.runs
    compare("Scan of h·a + b, 4096 steps of 4096 channels", *recurrence(4096, 4096), runs)
    compare("Scan of h·a + b, 65536 steps of 16 channels", *recurrence(65536, 16), runs)
    for op in ("ScatterElements", "ScatterND"):
        scatter = row_scatter_add(op, 8192, 65536, 256)
        compare(f"{op} add, 65536 rows of 256 into 8192", *scatter, runs)
    compare("8 ScatterElements of one row into 16 MiB", *chained_scatters(8, 4096, 1024), runs)
    time_opening(2000)
    if arguments.piper:
        compare("Piper voice, 100 phonemes", *piper(arguments.piper), runs)


if __name__ == "__main__":
    main()
