"""upsweep run: literals, .npy files, printing, and what is refused."""

import io
import os
from pathlib import Path

import numpy as np
import pytest

TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "bool"]
# Gives its input back, for any type and rank.
IDENTITY = ("run", "ReduceMax", "--noop-with-empty-axes")


def npy_bytes(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version=version)
    return buffer.getvalue()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("CumSum [[1,2,3],[4,5,6]] --axis 1", "[[ 1  3  6]\n [ 4  9 15]]"),
        ("cumsum [1,2,3] --EXCLUSIVE --reverse --order Serial", "[5 3 0]"),
        ("--axis -1 ai.onnx.CumProd [[1.5,2,]]", "[[1.5 3. ]]"),
        ("CumSum [[11]]", "[[11]]"),
        ("CumSum [120,10,10] --dtype int8", "[120 130 140]"),
        ("CumSum [120,10,10] --dtype int8 --output-dtype int8", "[ 120 -126 -116]"),
        ("CumSum [2048,1] --dtype float16 --output-dtype float32", "[2048. 2049.]"),
        ("reduce_prod [[1,2],[3,4]] --axes -1,0 --keepdims 0", "24"),
        ("ReduceSumSquare [-2,3] --noop_with_empty_axes", "[4 9]"),
        ("ReduceMax [[1,nan],[-inf,-Infinity]] --axes [1] --keepdims=false", "[ nan -inf]"),
        ("ReduceMin [True,false]", "[False]"),
        ("ReduceProd []", "[1.]"),
        ("ReduceLogSumExp [-inf]", "[-inf]"),
        ("ScatterElements [0,0] [1,-1] [2,.5] --reduction ADD", "[0.  2.5]"),
        ("ScatterND [1,2] [[0]] [7] --unique-indices", "[7 2]"),
        ("Scan -1 [1,2] --flip-output", "final_state:\n2\nscan_output:\n[2 0]"),
        ("LinearScan 0 [2,2] [1,1]", "final_state:\n3.0\nscan_output:\n[1. 3.]"),
    ],
)
def test_literals(upsweep, backend, command, expected):
    assert upsweep("run", *command.split(), "--backend", backend).stdout == expected + "\n"


def test_files_in_and_out(upsweep, backend):
    steps = np.random.default_rng(1).integers(-9, 9, (5000, 3)).astype("float32")
    np.save("steps.npy", steps)
    outputs = ("-o", "state.npy", "-o", "all.npy")
    assert not upsweep("run", "Scan", "[1,2,3]", "steps.npy", *outputs, "--backend", backend).stdout
    expected = steps.cumsum(0) + np.float32([1, 2, 3])
    np.testing.assert_array_equal(np.load("all.npy"), expected, strict=True)
    np.testing.assert_array_equal(np.load("state.npy"), expected[-1], strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_form_of_npy_comes_back_as_numpy_writes_it(upsweep, dtype):
    values = (np.arange(24).reshape(2, 3, 4) * 37 % 101).astype(dtype)
    big_endian = values.astype(values.dtype.newbyteorder(">"))
    forms = [values, np.asfortranarray(values), big_endian, np.asfortranarray(big_endian)]
    forms += [np.array(values[1, 1, 1]), values[:, :0], values[0, 0]]
    for i, form in enumerate(forms):
        Path("x.data").write_bytes(npy_bytes(form, (i % 3 + 1, 0)))
        upsweep(*IDENTITY, "x.data", "-o", "y.npy")
        assert Path("y.npy").read_bytes() == npy_bytes(form.astype(dtype, order="C"))


def test_fortran_order_past_one_block(upsweep):
    values = np.asfortranarray(np.arange(700_000).reshape(7, 1000, 100))
    np.save("x.npy", values)
    upsweep(*IDENTITY, "x.npy", "-o", "x.npy")
    np.testing.assert_array_equal(np.load("x.npy"), values)


def test_a_pipe_is_read(upsweep):
    reader, writer = os.pipe()
    os.write(writer, npy_bytes(np.int32([1, 2])))
    os.close(writer)
    Path("in").symlink_to("/proc/self/fd/0")
    assert upsweep("run", "CumSum", "in", stdin=reader).stdout == "[1 3]\n"
    os.close(reader)


def test_every_descr_that_numpy_reads(upsweep):
    names = [
        name for name in np.sctypeDict if np.dtype(name).name in map(str, map(np.dtype, TYPES))
    ]
    for descr in [*"?bhilqnpBHILQNPefd", *names, "<f", ">d", "=h", "|?", "f04", "i4"]:
        values = np.array([0, 1, 100]).astype(descr)
        header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (3,)}}"
        Path("x.npy").write_bytes(with_header(header) + values.tobytes())
        upsweep(*IDENTITY, "x.npy", "-o", "y.npy")
        expected = np.load("x.npy")
        np.testing.assert_array_equal(
            np.load("y.npy"), expected.astype(expected.dtype.name), strict=True
        )


def printing_samples():
    random = np.random.default_rng(2)
    yield from (np.float32(v) for v in (0, -2.5, 1e-5, 1e7, 0.1, np.inf))
    yield from (np.float64(1e15), np.float64(1 / 3), np.float16(0.1), np.int8(-3), np.bool(True))
    yield from (np.zeros((2, 0)), np.array([True, True]), np.uint64([2**64 - 1, 0]))
    yield from (
        np.float32([np.nan, -np.inf, -0.0]),
        np.float64([1e-200, 1.5]),
        np.float16([2048, 5]),
    )
    for shape in [(40,), (3, 25), (2, 2, 3), (2000,), (50, 50), (8, 2, 70), (2, 1, 2, 30)]:
        yield random.integers(-500, 500, shape)
        for dtype in ("float16", "float32", "float64"):
            yield (random.random(shape) * 20 + 1).astype(dtype)
            yield (random.normal(size=shape) * 10.0 ** random.integers(-3, 3, shape)).astype(dtype)


def test_printing_is_numpys(upsweep):
    for sample in printing_samples():
        np.save("x.npy", sample)
        assert upsweep(*IDENTITY, "x.npy").stdout == f"{sample!s}\n"


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("CumSun [1]", "unknown operator 'CumSun'; did you mean 'CumSum'?"),
        ("CumSum [1] --axsi 0", "unknown option '--axsi'; did you mean '--axis'?"),
        ("CumSum [1] --axis 1", "axis 1 is out of range"),
        ("CumSum [1] --axis one", "axis has 'one', which is not a 64-bit integer"),
        ("CumSum [1] --axes 0", "CumSum: unknown setting 'axes'; did you mean 'axis'?"),
        ("ReduceSum [1] --keepdims -1", "keepdims is '-1', but must be 0 or 1"),
        ("CumSum [1] --backend gpu", "did you mean 'webgpu'?"),
        ("CumSum [1] --backend tpu", "the choices are cpu, webgpu, reference"),
        ("ScatterND [1] [[0]] [1] --reduction mix", "the choices are none, add, mul, max, min"),
        ("CumSum [1] --features some", "the choices are all, none"),
        ("CumSum [1] --threads -2", "threads is -2"),
        ("ReduceSum [1] [2]", "ReduceSum: takes 1 input (x), but got 2"),
        ("CumSum [1] [2]", "CumSum: offsets[0] is 2, but offsets must start at 0"),
        ("Scan 0 [1]", "takes 2 -o outputs (final_state, scan_output), but got 1"),
        ("Scan 0 [1] -o ./y.npy", "is named for two outputs"),
        ("Scan 0 [1] -o none/z.npy", "none/z.npy: cannot be written: No such file"),
        ("Scan 0 [1] -o .", "Is a directory"),
        ("CumSum [[1,2],[3]]", "x: line 1, column 10: this list has 1 item(s)"),
        ("CumSum [1,[2]]", "found a list where its neighbours are numbers"),
        ("CumSum [[],1]", "found a number where its neighbours are lists"),
        ("CumSum [1,,2]", "column 4: expected a number or '['"),
        ("CumSum [1,2", "expected ',' or ']'"),
        ("CumSum [1]]", "expected nothing more"),
        ("CumSum [1x]", "'1x' is not a number"),
        ("CumSum " + "[" * 5000, "the rank limit of 32"),
        ("CumSum [300] --dtype int8", "300 does not fit int8"),
        ("CumSum [99999999999999999999]", "does not fit int64"),
        ("CumSum [1,65520] --dtype float16", "65520 does not fit float16"),
        ("CumSum [-1e39]", "39 does not fit float32"),
        ("CumSum [1] --dtype bfloat16", "cannot hold bfloat16"),
        ("ScatterElements [1] [0.5] [1]", "indices: 0.5 does not fit int64"),
        ("CumSum missing.npy", "missing.npy: cannot be read: No such file"),
        ("CumSum .", "is a directory"),
    ],
    ids=lambda text: text[:40],
)
def test_bad_arguments(refused, command, words):
    assert words in refused("run", *command.split(), "-o", "y.npy")


def test_a_bad_index_leaves_an_old_output_alone(refused, backend):
    Path("y.npy").write_text("old")
    arguments = ("[1,2]", "[0,2]", "[5,6]", "-o", "y.npy", "--backend", backend)
    assert "indices[1] is 2" in refused("run", "ScatterElements", *arguments)
    assert Path("y.npy").read_text() == "old"


def test_float64_runs_on_the_cpu_only(upsweep, refused, backend):
    command = ("run", "ReduceSum", "[16777216,1]", "--dtype", "float64", "--backend", backend)
    if backend == "cpu":
        assert upsweep(*command).stdout == "[16777217.]\n"
    else:
        assert "float64" in refused(*command, status=1)


FLOATS = "{'descr': '<f4', 'fortran_order': False, 'shape': %s}"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (npy_bytes(np.array([{}], object)), "holds an object array"),
        (npy_bytes(np.zeros(1, [("shape", "f4")])), "holds a structured array"),
        (npy_bytes(np.array([1j])), "holds a complex array"),
        (npy_bytes(np.array(["a"])), "holds a string array"),
        (npy_bytes(np.zeros(4))[:-1], "claims 32 bytes of float64 [4], but the file holds only 31"),
        (npy_bytes(np.zeros(4))[:20], "bytes of text, but the file holds only 10"),
        (with_header(FLOATS % f"({2**50},)"), "but the file holds only 0"),
        (with_header(FLOATS % f"({2**40}, {2**40})"), "overflows the limit"),
        (with_header(FLOATS % ((1,) * 33,)), "rank 33 is above the limit of 32"),
        (with_header(FLOATS % "(-1,)"), "negative extent"),
        (with_header("{'descr': '<f4'}"), "no valid 'shape'"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "above the limit of 1 MiB"),
        (b"\x93NUMPY\x04\x00\x00\x00", "version 4"),
        (b"PK\x03\x04", "is a .npz archive"),
        (b"", "is not a .npy file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_npy_files(refused, content, words):
    Path("x.npy").write_bytes(content)
    line = refused("run", "CumSum", "x.npy", "-o", "y.npy")
    assert line.startswith("upsweep: x.npy: ")
    assert words in line


def test_dtype_does_not_pass_over_a_file(refused):
    np.save("x.npy", np.float32([1]))
    assert "--dtype does not convert" in refused("run", "CumSum", "x.npy", "--dtype", "float16")
