"""The plain operators, and the plugin's place in a larger model."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from models import (
    one_node,
    parse,
    quiet_options,
    run_together,
    runtime_alone,
    upsweep_alone,
)
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

import upsweep

X = np.arange(1, 25, dtype=np.float32).reshape(2, 3, 4) / 8
REDUCTIONS = ["Sum", "Prod", "Min", "Max", "Mean", "L1", "L2", "SumSquare", "LogSum", "LogSumExp"]


@pytest.mark.parametrize("opset", [7, 11, 12, 13, 18, 20])
@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions_at_every_opset(name, opset):
    inputs, attributes = {"x": X}, {"axes": [2, 0]}
    if opset >= (13 if name == "Sum" else 18):
        inputs["axes"] = np.array(attributes.pop("axes"))
    model = one_node(f"Reduce{name}", inputs, opset, keepdims=0, **attributes)
    (got,), (expected,) = (s(model).run(None, inputs) for s in (upsweep_alone, runtime_alone))
    assert_allclose(got, expected, 1e-6, strict=True)


def test_shapes_and_axes_change_from_run_to_run():
    session = upsweep_alone(one_node("CumSum", {"x": X, "axis": np.int32(0)}, opset=11))
    for x, axis in [(X, 2), (X[0], -2), (X[:0], 1), (np.ones(1 << 21, np.float32), [0])]:
        (y,) = session.run(None, {"x": x, "axis": np.array(axis, np.int32)})
        assert_array_equal(y, np.cumsum(x, np.ravel(axis)[0]))


@pytest.mark.parametrize("dtype", ["f2", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_scatter_types(dtype):
    inputs = {"x": np.zeros(3, dtype), "i": np.array([-1], np.int32), "u": np.ones(1, dtype)}
    (y,) = upsweep_alone(one_node("ScatterElements", inputs, opset=11)).run(None, inputs)
    assert_array_equal(y, np.array([0, 0, 1], dtype), strict=True)


def test_constant_repeated_and_omitted_inputs():
    model = parse("""g (int64[N] x) => (int64[N] y, int64[1] all, int64[1] twice)
        <int64[2] axes = {0, -1}> {
            y = ScatterElements <reduction = "add"> (x, x, x)
            all = ReduceSum(y, "")
            twice = ReduceMax(y, axes)
        }""")
    outputs = upsweep_alone(model).run(None, {"x": np.array([2, 2, 1])})
    assert [y.tolist() for y in outputs] == [[2, 3, 5], [10], [5]]


def test_the_rest_of_a_model_runs_as_before():
    model = parse("""g (float[A, B, C] x, bool c) => (float[A, B, C] y) <int64 axis = {1}> {
        e = Exp(x)
        s = CumSum(e, axis)
        unused = ReduceMin(s)
        y = If(c) <then_branch = t () => (p) { p = CumSum(s, axis) },
                   else_branch = f () => (q) { q = CumSum <reverse = 1> (s, axis) }>
    }""")
    for condition in (True, False):
        inputs = {"x": X, "c": np.array(condition)}
        (y,), ran = run_together(model, inputs)
        assert set(ran) == {"Exp", "If", "Upsweep"}
        assert_allclose(y, runtime_alone(model).run(None, inputs)[0], 1e-6)


@pytest.mark.parametrize(
    ("op", "inputs"),
    [
        ("ScatterND", {"x": np.array(["a"], "O"), "i": np.array([[0]]), "u": np.array(["b"], "O")}),
        ("ReduceL2", {"x": np.array([3, 4], np.int32)}),
    ],
)
def test_other_types_are_left_to_the_runtime(op, inputs):
    assert run_together(one_node(op, inputs), inputs)[1] == [op]


@pytest.mark.parametrize("centred", [True, False])
def test_normalisations_are_left_for_the_runtime_to_fuse(centred):
    centre = "m = ReduceMean <axes = [-1]> (x)  d = Sub(x, m)" if centred else "d = Neg(x)"
    text = f"""g (float[A, B, 4] x) => (float[A, B, 4] y)
        <float two = {{2}}, float tiny = {{1e-5}}, float[4] w = {{1, 2, 3, 4}}> {{
            {centre}  p = Pow(d, two)  v = ReduceMean <axes = [-1]> (p)  e = Add(v, tiny)
            r = Sqrt(e)  n = Div(d, r)  s = Mul(n, w)  y = Add(s, w)
        }}"""
    _, ran = run_together(parse(text, opset=14), {"x": X})
    assert ("LayerNormalization" if centred else "SimplifiedLayerNormalization") in ran


def test_bad_inputs_are_errors_and_the_session_goes_on():
    inputs = {"x": X, "i": np.array([[2]]), "u": X[:1]}
    session = upsweep_alone(one_node("ScatterND", inputs))
    with pytest.raises(InvalidArgument, match=r"indices\[0, 0\] is 2"):
        session.run(None, inputs)
    assert_array_equal(session.run(None, inputs | {"i": np.array([[1]])})[0], X[[0, 0]])

    inputs = {"x": X, "axis": np.array([0, 1])}
    with pytest.raises(InvalidArgument, match="axis has 2 elements"):
        upsweep_alone(one_node("CumSum", inputs)).run(None, inputs)


def test_order():
    inputs = {"x": np.random.default_rng(0).random(20_000, np.float32), "axis": np.array(0)}
    model, loop = one_node("CumSum", inputs), np.cumsum(inputs["x"])
    assert not np.array_equal(upsweep_alone(model).run(None, inputs)[0], loop)
    assert_array_equal(upsweep_alone(model, order="serial").run(None, inputs)[0], loop)


def test_enable_checks_its_arguments_and_may_be_repeated():
    options = quiet_options()
    with pytest.raises(TypeError, match="SessionOptions"):
        upsweep.ort.enable(None)
    with pytest.raises(ValueError, match="order is 'fast'"):
        upsweep.ort.enable(options, order="fast")
    upsweep.ort.enable(options)
    upsweep.ort.enable(options)
    model = one_node("ReduceSum", {"x": X}).SerializeToString()
    providers = onnxruntime.InferenceSession(model, options).get_providers()
    assert providers == [upsweep.ort.PROVIDER_NAME, "CPUExecutionProvider"]


def test_it_runs_on_the_runtimes_threads():
    inputs = {"x": np.ones(1 << 23, np.float32)}
    session = upsweep_alone(one_node("ReduceSum", inputs))
    threads = set(os.listdir("/proc/self/task"))
    assert session.run(None, inputs)[0] == 1 << 23
    assert set(os.listdir("/proc/self/task")) <= threads


def test_runs_at_once():
    session = upsweep_alone(one_node("CumSum", {"x": np.int32(0), "axis": np.array(0)}))

    def total(k):
        return session.run(None, {"x": np.full(1 << 21, k, "i4"), "axis": np.array(0)})[0][-1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(16))) == [k << 21 for k in range(16)]
