"""bench/peers.py: each peer must do the work that Upsweep does, or its time means nothing."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from peerbench import report, schedule
from peerbench.arrays import Jax
from peerbench.clocks import seconds_by_run
from peerbench.peer import LeftOut
from peerbench.pytorch import TorchCompile
from peerbench.worker import PEERS, Job
from peerbench.workloads import (
    Workload,
    generate,
    read_cases,
    save_inputs,
    to_workload,
    with_row_index,
)

SCRIPT = Path(__file__).parents[2] / "bench" / "peers.py"


def tensor(*shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": list(shape), "seed": sum(shape), "offset": 0.5} | keys


def scatter(reduction, axis, data, updates, dist="randint"):
    indices = tensor(*updates, dtype="int32", dist=dist)
    settings = {"axis": axis, "reduction": reduction}
    return "ScatterElements", settings, [tensor(*data), indices, tensor(*updates)]


def row_scatter(reduction, dist="randint"):
    indices = tensor(4, 1, dtype="int32", dist=dist, max=3)
    return "ScatterND", {"reduction": reduction}, [tensor(5, 3), indices, tensor(4, 3)]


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
    row_scatter("none", "permutation"),
    row_scatter("add"),
    row_scatter("max"),
]


def installed_peers():
    """NumPy is always there. The others are checked wherever they are installed."""
    peers = {}
    makers = [(name, peer.make) for table in PEERS.values() for name, peer in table.items()]
    makers.append(("JAX", lambda: Jax("cpu")))
    # Tracing is what can go wrong here. Generating code for the CPU would take minutes.
    makers.append(("torch.compile", lambda: TorchCompile("cpu", backend="eager")))
    for name, make in makers:
        try:
            if name not in peers and name != "PyTorch deterministic":  # That mode is global.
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
    runs = peer.prepare(workload, [np.load(path) for path in paths])
    assert runs
    for run in runs:
        run()
        got, expected = peer.download(peer.wait(run())), np.load("y.npy")
        assert got.dtype == expected.dtype
        tolerance = 2e-3 if got.dtype == np.float16 else 1e-5
        np.testing.assert_allclose(got.ravel(), expected.ravel(), rtol=tolerance)


@pytest.mark.skipif("PyTorch" not in INSTALLED, reason="needs PyTorch")
@pytest.mark.parametrize("op", ["LogCumSumExp", "CumMax", "ArgMin", "SegmentReduce"])
def test_pytorch_computes_the_other_operators(upsweep, op):
    offsets = [tensor(4, dtype="int64", dist="powerLawOffsets")] * (op == "SegmentReduce")
    settings = {"axis": 0} | ({"reduction": "sum"} if offsets else {})
    workload = Workload("call", op, settings, [tensor(9, 2), *offsets], has_offsets=bool(offsets))
    paths = save_inputs(workload, Path("input"))
    flags = [f"--{key}={value}" for key, value in settings.items()]
    upsweep("run", op, *paths, *flags, "-o", "y.npy", "--backend", "reference")
    (run,) = INSTALLED["PyTorch"].prepare(workload, [np.load(path) for path in paths])
    np.testing.assert_allclose(run().ravel(), np.load("y.npy").ravel(), rtol=1e-5)


@pytest.mark.parametrize("name", ["segment_cumsum_short", "cumsum_transposed"])
def test_offsets_and_strides_are_not_taken_for_a_dense_call(name):
    (case,) = (c for c in read_cases(SCRIPT.with_name("ragged.json")) if c["name"] == name)
    with pytest.raises(LeftOut):
        INSTALLED["NumPy"].prepare(to_workload(case), [])


@pytest.mark.parametrize("dist", ["uniformOffsets", "powerLawOffsets", "hotOffsets"])
def test_peers_get_the_offsets_that_upsweep_draws(upsweep, dist):
    ones = {"dtype": "int32", "shape": [5000], "dist": "constant", "value": 1}
    offsets = {"dtype": "int64", "shape": [41], "dist": dist, "min": 3, "seed": 7}
    inputs = {"x": ones, "offsets": offsets}
    case = {"name": dist, "op": "SegmentReduce", "attrs": {"reduction": "sum"}, "inputs": inputs}
    lengths = np.diff(generate(offsets, to_workload(case))).tolist()
    case["outputs"] = {"y": {"dtype": "int32", "shape": [40], "data": lengths}}
    Path("drawn.json").write_text(json.dumps({"cases": [case]}))
    assert "1 passed" in upsweep("test", "drawn.json", "--backend", "reference").stdout


def scatter_case(name, axis, data, updates, dist):
    op, settings, inputs = scatter("add", axis, data, updates, dist)
    ports = dict(zip(["data", "indices", "updates"], inputs, strict=True))
    return {"name": name, "op": op, "attrs": settings, "inputs": ports}


def test_whole_rows_get_one_index_each_and_the_same_destinations():
    case = scatter_case("rows", 0, (50, 3), (40, 3), "randintRows")
    full, rows = to_workload(case), to_workload(with_row_index(case))
    assert (rows.op, rows.settings, rows.scatters_rows) == ("ScatterND", {"reduction": "add"}, True)
    expected = generate(full.inputs[1], full)[:, :1]
    np.testing.assert_array_equal(generate(rows.inputs[1], rows), expected, strict=True)


@pytest.mark.parametrize(
    ("axis", "updates", "dist"),
    [(0, (9, 3), "randint"), (1, (4, 3), "randintRows"), (0, (9, 2), "randintRows")],
)
def test_other_scatters_keep_their_indices(axis, updates, dist):
    case = scatter_case("other", axis, (4, 3), updates, dist)
    assert with_row_index(case) == case


def test_the_default_workloads_have_a_call_in_every_peer():
    cases = read_cases(SCRIPT.with_name("workloads.json"))
    workloads = [to_workload(with_row_index(case)) for case in cases]
    assert len({w.name for w in workloads}) == 70
    assert sum(w.scatters_rows for w in workloads) == 8
    for w in workloads:
        small = [np.zeros([min(n, 2) for n in s["shape"]], s["dtype"]) for s in w.inputs]
        assert INSTALLED["NumPy"].prepare(w, small)


def test_device_time_sums_each_run_and_refuses_missing_records():
    assert seconds_by_run([1, 2, 1, 3, 2, 2], 3) == [3, 4, 4]
    assert seconds_by_run([1, 2, 1, 3, 2], 3) == seconds_by_run([], 1) == []


def test_row_distributions_repeat_across_each_row():
    workload = Workload("rows", *scatter("add", 0, (50, 3), (4000, 3), "zipfRows"))
    indices = generate(workload.inputs[1], workload)
    assert (indices == indices[:, :1]).all()
    assert np.mean(indices == 0) == pytest.approx(1 / sum(1 / np.arange(1, 51)), abs=0.03)


def test_the_speedup_is_over_the_fastest_peer_that_ran():
    times = {"Upsweep": 10, "Upsweep CUDA": 1, "A": 40, "B": 5}
    row = {"times": {k: {"microseconds": v} for k, v in times.items()} | {"C": {"error": "x"}}}
    assert (report.speedup(row), report.speedup(row, "A")) == (0.5, 4)
    assert report.speedup(row, "C") is None
    assert report.speedup(row, ours="Upsweep CUDA") == 5


def sums(name, length=8, dtype="float32"):
    return Workload(name, "CumSum", {}, [tensor(length, dtype=dtype)])


def test_a_batch_holds_the_inputs_that_fit_and_a_larger_workload_goes_alone():
    workloads = [sums("a", 2), sums("b", 3), sums("c", 1), sums("d", 9), sums("e", 1, "bfloat16")]
    batches = schedule.in_batches(workloads, 20)
    assert ["".join(w.name for w in batch) for batch in batches] == ["ab", "c", "d", "e"]


@pytest.mark.parametrize("ahead", [False, True])
def test_each_batch_finds_its_own_inputs_and_leaves_no_file(ahead):
    batches = [[sums("a", 2), sums("unmade", 1, "float7")], [sums("b", 3), sums("c", 4)]]
    lengths = [
        {job.name: len(np.load(job.paths[0])) for job in jobs}
        for jobs in schedule.with_inputs(batches, Path(), ahead)
    ]
    assert lengths == [{"a": 2}, {"b": 3, "c": 4}]
    assert not list(Path().iterdir())


FAULTY_NUMPY = """
import os, time
from peerbench.arrays import NumPy

def cumulative(self, w, x):
    if w.name == "hangs":
        time.sleep(600)
    if w.name == "crashes":
        os._exit(1)
    return (lambda: 1 / 0) if w.name == "raises" else x.cumsum

NumPy.cumulative = cumulative
"""


def test_a_peer_that_fails_loses_only_that_workload(monkeypatch):
    Path("sitecustomize.py").write_text(FAULTY_NUMPY)
    monkeypatch.setenv("PYTHONPATH", f"{Path.cwd()}:{SCRIPT.parent}")
    names = ["before", "raises", "crashes", "between", "hangs", "after"]
    jobs = [Job(sums(name), save_inputs(sums(name), Path(name))) for name in names]
    team = schedule.Team("cpu", "NumPy", 3, len(jobs))
    try:
        team.open()
        replies = {name: times["NumPy"] for name, times in schedule.time_batch([team], jobs)}
    finally:
        team.stop()
    assert {name: reply.get("error") or list(reply) for name, reply in replies.items()} == {
        "before": ["microseconds"],
        "raises": "ZeroDivisionError: division by zero",
        "crashes": "crashed",
        "between": ["microseconds"],
        "hangs": "gave no answer in 3 s",
        "after": ["microseconds"],
    }


def peers(*arguments):
    command = [sys.executable, SCRIPT, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8")


def test_each_back_end_gets_a_column_and_the_row_index(case_file):
    Path("page.md").write_text(
        "a<!-- summary -->old<!-- /summary --><!-- table --><!-- /table -->z"
    )
    file = case_file([scatter_case("rows", 0, (50, 3), (40, 3), "zipfRows")])
    result = peers(file, "--backend=cpu", "--backend=reference", "--peer=numpy", "--page=page.md")
    assert result.returncode == 0, result.stderr
    (row,) = json.loads(Path("peers.json").read_text())["workloads"]
    assert list(report.times_of(row)) == ["Upsweep CPU", "Upsweep reference", "NumPy"]
    page = Path("page.md").read_text("utf-8")
    assert "| speed-up CPU | speed-up reference |" in page
    assert "| rows † |" in page
    assert (page[0], page[-1], "old" in page) == ("a", "z", False)


def test_a_cpu_and_a_gpu_are_not_compared():
    result = peers("--backend=webgpu", "--backend=cpu")
    assert result.returncode == 2
    assert "cpu does not run on the GPU" in result.stderr


def test_results_with_one_back_end_and_no_clock_open_whole():
    times = {"Upsweep": {"microseconds": 10}, "A": {"microseconds": 20}, "B": {"left_out": "why"}}
    row = {"name": "w", "floor_microseconds": 5, "variant": "tiles", "times": times}
    saved = {"backend": "webgpu", "device": "G", "software": False, "absent": {}}
    saved |= {"peers": {"A": "1", "B": "2"}, "workloads": [row]}
    Path("saved.json").write_text(json.dumps(saved))
    text = report.markdown(report.load_json(Path("saved.json")))
    assert "| w | 5.00 | **10.0** | 20.0 | - | 2.00 |" in text
    assert "- B: why (w)." in text
    assert "timed from Python" in text


def test_the_json_of_upsweep_bench_opens(upsweep, case_file):
    file = case_file([{"name": "rows", "op": "CumSum", "inputs": {"x": tensor(8, 8)}}])
    upsweep("bench", file, "--backend", "cpu", "--json", "bench.json")
    (saved,) = json.loads(Path("bench.json").read_text())
    (row,) = report.load_json(Path("bench.json"))["workloads"]
    assert report.times_of(row) == {"Upsweep": saved["microseconds"]}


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
