"""Whole models and session options that work without the plugin, and must work with it."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from models import one_node, parse, quiet_options, run_together, runtime_alone, upsweep_alone
from numpy.testing import assert_allclose, assert_array_equal

import upsweep

CHAIN = parse("""g (float[N] x) => (float[1] y) <int64 axis = {0}> {
    s = CumSum(x, axis)  y = ReduceMax(s)
}""")
ONES = {"x": np.ones(5, np.float32)}


def session_with(model, options, **settings):
    upsweep.ort.enable(options, **settings)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def agree(model, inputs):
    outputs, ran = run_together(model, inputs)
    for got, expected in zip(outputs, runtime_alone(model).run(None, inputs), strict=True):
        assert_array_equal(got, expected, strict=True)
    return outputs, ran


def recurrence(body):
    return parse(f"""g (float[C] h0, float[T, C] as, float[T, C] bs, float[C] o)
        => (float[] last, float[] steps) {{
            last, steps = Scan(h0, as, bs) <num_scan_inputs = 2,
                body = step (h, a, b) => (float[C] n, float[C] y) {{
                    {body}  y = Identity(n)
                }}>
        }}""")


def test_a_float16_chain_keeps_its_float32_values():
    norm = parse("""g (float16[N] x) => (float16[1] y) {
        p = Mul(x, x)  s = ReduceSum(p)  y = Sqrt(s)
    }""")
    (y,), _ = agree(norm, {"x": np.full(768, 10, np.float16)})
    assert_allclose(y, 277.2, 1e-3)

    rms = parse("""g (float16[N] x) => (float16[N] y) {
        p = Mul(x, x)  m = ReduceMean(p)  r = Sqrt(m)  y = Div(x, r)
    }""")
    (y,), _ = agree(rms, {"x": np.array([300, 1, 1, 1], np.float16)})
    assert_allclose(y[0], 2, 1e-3)


@pytest.mark.parametrize(
    "make", [upsweep_alone, lambda model: session_with(model, quiet_options())]
)
def test_a_state_bound_in_place_is_applied_once(make):
    b = np.ones((3000, 2), np.float32)
    b[7, 0] = np.nan
    session = make(recurrence("p = Mul(h, a)  n = Add(p, b)"))
    state = onnxruntime.OrtValue.ortvalue_from_numpy(np.zeros(2, np.float32))
    binding = session.io_binding()
    binding.bind_ortvalue_input("h0", state)
    for name, values in {"as": np.ones_like(b), "bs": b, "o": b[0]}.items():
        binding.bind_cpu_input(name, values)
    binding.bind_ortvalue_output("last", state)
    binding.bind_output("steps")
    session.run_with_iobinding(binding)
    assert_array_equal(state.numpy(), [np.nan, 3000])


def test_a_value_that_is_a_scalar_only_at_run_time():
    model = parse("""g (float[N] x) => (float[] y) <int64[1] axes = {0}> {
        s = Squeeze(x)  y = ReduceSum(s, axes)
    }""")
    for count in (1, 3):
        assert "Upsweep" in agree(model, {"x": np.full(count, 2, np.float32)})[1]


@pytest.mark.parametrize("declared", ["float", "float[1]"])
def test_a_scalar_state_with_steps_of_one_element(declared):
    model = parse(f"""g (float[] h0, float[T, 1] bs) => (float[] last, float[] steps) {{
        last, steps = Scan(h0, bs) <num_scan_inputs = 1,
            body = step (h, b) => ({declared} n, {declared} y) {{ n = Add(h, b)  y = Identity(n) }}>
    }}""")
    (last, _), _ = agree(model, {"h0": np.array(1, "f4"), "bs": np.ones((4, 1), "f4")})
    assert last.tolist() == [5]


def test_the_mean_of_nothing_is_the_runtimes():
    inputs = {"x": np.ones((0, 2), np.float32), "axes": np.array([0])}
    (y,), ran = agree(one_node("ReduceMean", inputs), inputs)
    assert ran == ["Upsweep"]
    assert y.tolist() == [[0, 0]]


@pytest.mark.parametrize("body", ["n = Add(h, b)", "n = Add(h, o)"], ids=["inner", "outer"])
@pytest.mark.parametrize("way", ["optimized", "context"])
def test_a_session_can_save_its_model(tmp_path, way, body):
    options, saved = quiet_options(), tmp_path / "saved.onnx"
    upsweep.ort.enable(options)
    if way == "optimized":
        options.optimized_model_filepath = str(saved)
    else:
        options.add_session_config_entry("ep.context_enable", "1")
        options.add_session_config_entry("ep.context_file_path", str(saved))
    steps = np.ones((4, 2), np.float32)
    inputs = {"h0": steps[0], "as": steps, "bs": steps, "o": steps[0]}
    assert session_with(recurrence(body), options).run(None, inputs)[0].tolist() == [5, 5]
    if way == "optimized":
        assert onnxruntime.InferenceSession(saved).run(None, inputs)[0].tolist() == [5, 5]


def test_a_quantized_node_is_left_for_the_runtime():
    model = parse("""g (uint8[A, B] x) => (uint8[] y)
        <float scale = {0.5}, uint8 zero = {3}, int64[1] axes = {1}> {
            d = DequantizeLinear(x, scale, zero)  m = ReduceMax(d, axes)
            y = QuantizeLinear(m, scale, zero)
        }""")
    _, ran = agree(model, {"x": np.arange(12, dtype=np.uint8).reshape(3, 4)})
    assert ran == ["ReduceMax"]


def test_chained_scatters_leave_their_input_alone():
    model = parse("""g (float[N] x, int64[1] i, float[1] u) => (float[N] y, float[N] first) {
        first = ScatterElements <reduction = "add"> (x, i, u)
        second = ScatterElements <reduction = "add"> (first, i, u)
        third = ScatterElements <reduction = "add"> (second, i, u)
        y = ScatterElements <reduction = "add"> (third, i, u)
    }""")
    inputs = {"x": np.zeros(2, np.float32), "i": np.array([1]), "u": np.ones(1, np.float32)}
    (y, first), ran = agree(model, inputs)
    assert ran == ["Upsweep"] * 4
    assert (y.tolist(), first.tolist(), inputs["x"].tolist()) == ([0, 4], [0, 1], [0, 0])


def test_providers_that_are_added_later_come_first():
    options = quiet_options()
    upsweep.ort.enable(options)
    options.add_provider("CPUExecutionProvider", {})
    providers = onnxruntime.InferenceSession(CHAIN.SerializeToString(), options).get_providers()
    assert providers[0] == "CPUExecutionProvider"


def profile_of(tmp_path, options):
    """The operator and provider of each node of CHAIN."""
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "profile")
    session = onnxruntime.InferenceSession(CHAIN.SerializeToString(), options)
    assert session.run(None, ONES)[0] == 5
    events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event["args"] for event in events if event["name"].endswith("_kernel_time")]
    return {node["op_name"]: node["provider"] for node in nodes}


def test_enabling_one_session_does_not_reach_another(tmp_path):
    assert session_with(CHAIN, quiet_options()).run(None, ONES)[0] == 5
    options = quiet_options()
    options.set_provider_selection_policy(onnxruntime.OrtExecutionProviderDevicePolicy.PREFER_CPU)
    assert set(profile_of(tmp_path, options).values()) == {"CPUExecutionProvider"}


def test_operators_can_be_chosen_and_a_profile_names_them(tmp_path):
    options = quiet_options()
    upsweep.ort.enable(options, operators=["CumSum"])
    expected = {"CumSum": upsweep.ort.PROVIDER_NAME, "ReduceMax": "CPUExecutionProvider"}
    assert profile_of(tmp_path, options) == expected
    with pytest.raises(ValueError, match="operators has 'Relu'"):
        upsweep.ort.enable(options, operators=["Relu"])
    with pytest.raises(TypeError, match="must be a list"):
        upsweep.ort.enable(options, operators="CumSum")


def test_explain_lists_what_is_taken_and_why_the_rest_is_not():
    nodes = upsweep.ort.explain(CHAIN.SerializeToString(), operators=["ReduceMax"])
    assert [str(node) for node in nodes] == [
        "CumSum s: left, as its operator was not chosen",
        "ReduceMax y: taken",
    ]
