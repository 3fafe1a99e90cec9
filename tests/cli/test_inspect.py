"""upsweep bench, explain and devices, and the command's own help. No test judges a time."""

import json
import math
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def tensor(*shape, dtype="float32", **keys):
    return {"dtype": dtype, "shape": shape} | keys


ROWS = {"name": "rows", "op": "CumSum", "args": {"axis": 1}, "inputs": {"x": tensor(30, 500)}}
CACHE = {
    "name": "cache",
    "op": "ScatterND",
    "in_place": True,
    "inputs": {
        "data": tensor(500, 8),
        "indices": tensor(1, 1, dtype="int64"),
        "updates": tensor(1, 8),
    },
}


def test_bench_reports_checked_times_against_one_floor(upsweep, case_file, backend):
    result = upsweep("bench", case_file([ROWS, CACHE]), "--backend", backend, "--json", "out.json")
    rows, cache = json.loads(Path("out.json").read_text())
    assert (rows["name"], rows["bytes"], cache["bytes"]) == ("rows", 2 * 30 * 500 * 4, 8 + 2 * 32)
    assert rows["checked"] and rows["microseconds"] > 0 and rows["variant"] in result.stdout
    floors = rows["floor_microseconds"] / cache["floor_microseconds"]
    assert floors == pytest.approx(rows["bytes"] / cache["bytes"], rel=1e-4)
    assert "geometric mean" in result.stdout.splitlines()[-1]
    assert rows["software"] == ("software" in result.stdout) == ("software" in result.stderr)


def test_bench_keeps_its_table_out_of_json_on_standard_output(upsweep, case_file):
    result = upsweep("bench", case_file([ROWS]), "--backend", "cpu", "--json", "-")
    assert [row["name"] for row in json.loads(result.stdout)] == ["rows"]
    assert "geometric mean" in result.stderr


def test_bench_names_a_broken_workload_and_goes_on(upsweep, case_file):
    stray = CACHE["inputs"] | {"indices": tensor(1, 1, dtype="int32", dist="constant", value=500)}
    huge = ROWS | {"name": "huge", "inputs": {"x": tensor(2**22, 2**22)}}
    name = case_file([CACHE | {"inputs": stray}, huge, ROWS])
    upsweep("bench", name, "--backend", "cpu", "--json", "out.json", status=1)
    cache, huge, rows = json.loads(Path("out.json").read_text())
    assert "indices[0, 0] is 500" in cache["error"] and cache["microseconds"] is None
    assert "above this machine's" in huge["error"]
    assert rows["microseconds"] > 0


def test_bench_gives_a_row_for_each_tuning(upsweep, case_file):
    explained = upsweep("explain", "ScatterND", "--shape", "500,8", "--backend", "cpu").stdout
    forced = "variant=" + re.search(r"variant: (\w+)", explained)[1]
    tunings = ("--tune", forced, "--tune", "")
    upsweep(
        "bench", case_file([ROWS]), "--backend", "cpu", *tunings, "--no-check", "--json", "out.json"
    )
    first, second = json.loads(Path("out.json").read_text())
    assert first["tuning"] == forced
    assert "tuning" not in second and second["microseconds"] > 0 and not second["checked"]


def test_a_sweep_follows_its_seed(upsweep):
    def layout(seed):
        sweep = ("--sweep", "reduce", "--count", 1, "--seed", seed)
        upsweep("bench", *sweep, "--backend", "cpu", "--no-check", "--json", "out.json")
        (row,) = json.loads(Path("out.json").read_text())
        return [int(extent) for extent in re.search(r"_(\d+)x(\d+)x(\d+)", row["name"]).groups()]

    first = layout(1)
    assert 128 <= math.prod(first) * 4 / 2**20 <= 512
    assert 1 <= math.prod(layout(5)) * 4 / 2**20 <= 32
    assert first == layout(1) != layout(2)


@pytest.mark.parametrize(
    ("sweep", "start"),
    [
        ("scan --count 1 --seed 5", "linearscan_"),
        ("scan --count 1 --seed 15", "cumprod_"),
        # The layouts follow 48 patterns for each of a scatter's six reductions.
        ("scatter --count 289 --seed 5 --filter layout_", "layout_"),
    ],
)
def test_a_sweep_checks_its_results(upsweep, sweep, start):
    upsweep("bench", "--sweep", *sweep.split(), "--backend", "cpu", "--json", "out.json")
    (row,) = json.loads(Path("out.json").read_text())
    assert row["name"].startswith(start)
    assert row["checked"]


def test_every_shipped_workload_is_valid_at_a_small_size(upsweep, case_file):
    cases = json.loads((ROOT / "bench" / "families.json").read_text())["cases"]
    for spec in (spec for case in cases for spec in case["inputs"].values()):
        spec["shape"] = [min(extent, 70) for extent in spec["shape"]]
        if "max" in spec:
            spec["max"] = min(spec["max"], 70)
    result = upsweep("bench", case_file(cases), "--backend", "cpu")
    assert f"{len(cases)} workload(s)" in result.stdout


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("CumSum --shape 4096x64 --dtype float16", "x: float16 [4096, 64]"),
        ("LinearScan --shape [9,5,3] --axis -2", "initial_state: float32 [9, 3]"),
        ("ScatterND --shape 9,5,3 --indices-shape 7,2", "updates: float32 [7, 3]"),
        ("ScatterElements --shape 9 --indices-dtype int32", "indices: int32 [9]"),
        ("ReduceProd --shape 64,1000 --axes 0", "ReduceProd on "),
    ],
)
def test_explain(upsweep, backend, command, words):
    text = upsweep("explain", *command.split(), "--backend", backend).stdout
    assert words in text
    assert "variant: " in text and "why: " in text and "scratch" in text


def test_explain_prints_shaders_only_for_webgpu(upsweep, refused, backend):
    command = ("explain", "CumSum", "--shape", "100000", "--wgsl", "--backend", backend)
    if backend == "webgpu":
        assert "@compute" in upsweep(*command).stdout
    else:
        assert "--wgsl needs --backend webgpu" in refused(*command)


def test_devices(upsweep, backend):
    listing = upsweep("devices").stdout
    assert re.search("^cpu " if backend == "cpu" else "^webgpu 0 ", listing, re.MULTILINE)


def test_help_and_version(upsweep):
    assert re.fullmatch(r"upsweep \d+\.\d+\.\d+\n", upsweep("--version").stdout)
    manual = (ROOT / "docs" / "command.md").read_text()
    for command in ("run", "test", "bench", "explain", "devices"):
        assert command in upsweep("--help").stdout
        for flag in re.findall(r"--[a-z-]+", upsweep(command, "--help").stdout):
            assert flag in manual


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "subcommand is required"),
        ("benhc", "did you mean 'bench'?"),
        ("test", "PATH is required"),
        ("bench", "either workload files or --sweep"),
        ("bench --sweep sort", "the choices are scan, reduce, scatter"),
        ("bench --sweep scan --json none/out.json", "cannot be written"),
        ("explain CumSum", "--shape is required"),
        ("explain CumSum --shape 3 --axis 1", "axis 1 is out of range"),
        ("explain ScatterND --shape 3 --indices-shape 1,2", "holds tuples of 2"),
    ],
)
def test_bad_usage(refused, command, words):
    assert words in refused(*command.split())
