"""bench/peers.py: each peer must do the work that Upsweep does, or its time means nothing."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from peerbench import report
from peerbench.arrays import Jax
from peerbench.worker import PEERS
from peerbench.workloads import Workload, generate, save_inputs

SCRIPT = Path(__file__).parents[2] / "bench" / "peers.py"


def tensor(*shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": list(shape), "seed": sum(shape), "offset": 0.5} | keys


def scatter(reduction, axis, data, updates, dist="randint"):
    indices = tensor(*updates, dtype="int32", dist=dist)
    settings = {"axis": axis, "reduction": reduction}
    return "ScatterElements", settings, [tensor(*data), indices, tensor(*updates)]


CALLS = [
    ("CumSum", {"axis": 0}, [tensor(9, dtype="int32")]),
    ("CumSum", {"axis": 1}, [tensor(2, 5, 3, dtype="float16")]),
    ("CumSum", {"axis": 0, "reverse": 1, "exclusive": 1}, [tensor(9)]),
    ("CumSum", {"axis": -1, "exclusive": 1}, [tensor(3, 4)]),
    ("Scan", {}, [tensor(3), tensor(5, 3)]),
    ("ReduceProd", {"axes": [0]}, [tensor(7)]),
    ("ReduceProd", {"axes": [1]}, [tensor(3, 5, dtype="int32", dist="sign")]),
    ("ReduceProd", {"axes": [0, 2, 3]}, [tensor(2, 3, 2, 4)]),
    ("ReduceProd", {"axes": [0, 1, 3]}, [tensor(2, 3, 2, 4)]),
    ("ReduceMax", {"axes": [0]}, [tensor(4, 3)]),
    ("ReduceMean", {}, [tensor(4, 3)]),
    scatter("none", 1, (3, 6), (3, 6), "permutation"),
    scatter("add", 0, (4,), (20,)),
    scatter("add", 0, (4, 3), (9, 3), "zipfRows"),
    scatter("max", 0, (4, 3), (9, 3), "randintRows"),
    scatter("min", 1, (3, 4), (2, 7)),
]


def installed_peers():
    """NumPy is always there. The others are checked wherever they are installed."""
    peers = {}
    makers = [*PEERS["cpu"].items(), *PEERS["gpu"].items(), ("JAX", lambda: Jax("cpu"))]
    for name, make in makers:
        try:
            peers[name] = make()
        except Exception:
            assert name != "NumPy"
    return peers


INSTALLED = installed_peers()


@pytest.mark.parametrize("name", INSTALLED)
@pytest.mark.parametrize(("op", "settings", "inputs"), CALLS)
def test_a_peer_computes_what_upsweep_does(upsweep, name, op, settings, inputs):
    workload = Workload("call", op, settings, inputs)
    paths = save_inputs(workload, Path("input"))
    flags = [f"--{key}={value}" for key, value in settings.items()]
    flags += ["-o", "state.npy"] if op == "Scan" else []
    upsweep("run", op, *paths, *flags, "-o", "y.npy", "--backend", "reference")
    peer = INSTALLED[name]
    run = peer.prepare(workload, [np.load(path) for path in paths])
    run()
    got, expected = peer.download(peer.wait(run())), np.load("y.npy")
    assert got.dtype == expected.dtype
    tolerance = 2e-3 if got.dtype == np.float16 else 1e-5
    np.testing.assert_allclose(got.ravel(), expected.ravel(), rtol=tolerance)


def test_row_distributions_repeat_across_each_row():
    workload = Workload("rows", *scatter("add", 0, (50, 3), (4000, 3), "zipfRows"))
    indices = generate(workload.inputs[1], workload)
    assert (indices == indices[:, :1]).all()
    assert np.mean(indices == 0) == pytest.approx(1 / sum(1 / np.arange(1, 51)), abs=0.03)


def test_the_speedup_is_over_the_fastest_peer_that_ran():
    times = {"Upsweep": 10, "A": 40, "B": 5}
    row = {"times": {k: {"microseconds": v} for k, v in times.items()} | {"C": {"error": "x"}}}
    assert (report.speedup(row), report.speedup(row, "A")) == (0.5, 4)
    assert report.speedup(row, "C") is None


def test_the_script_records_gaps_and_redraws_saved_results(case_file):
    steps = {"initial_state": tensor(2), "a": tensor(9, 2), "b": tensor(9, 2)}
    cases = [
        {"name": "no_peer", "op": "LinearScan", "inputs": steps},
        {"name": "rows", "op": "CumSum", "inputs": {"x": tensor(8, 8)}},
    ]
    command = [sys.executable, SCRIPT, case_file(cases), "--peer", "numpy", "--out", "first"]
    subprocess.run(command, check=True)
    gap, rows = json.loads(Path("first.json").read_text())["workloads"]
    assert gap["times"]["NumPy"] == {"left_out": "has no LinearScan"}
    assert rows["times"]["NumPy"]["microseconds"] > 0 < rows["times"]["Upsweep"]["microseconds"]
    subprocess.run([sys.executable, SCRIPT, "--from-json", "first.json"], check=True)
    assert "| rows |" in Path("peers.md").read_text() == Path("first.md").read_text()
