"""Scan nodes, held against the runtime's own. Small whole numbers make both exact."""

import itertools

import numpy as np
import pytest
from models import MINOR_VERSION, parse, run_together, runtime_alone, upsweep_alone
from numpy.testing import assert_array_equal
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument

SUM = "n = Add(h, b)  y = Identity(n)"
AFFINE = "p = Mul(h, a)  n = Add(p, b)  y = Identity(n)"


def scan_model(body, attributes="", outputs="last, steps", opset=18, kind="float"):
    """The body sees its state h, the scan inputs a and b, and the outer values o and k."""
    declared = ", ".join(f"{kind}[] {name}" for name in outputs.split(", "))
    return parse(
        f"""g ({kind}[] h0, {kind}[] as, {kind}[] bs, {kind}[] o) => ({declared})
        <{kind} k = {{2}}> {{
            last, steps = Scan(h0, as, bs) <num_scan_inputs = 2 {attributes},
                body = step (h, a, b) => ({kind}[P, Q] n, {kind}[P, Q] y) {{
                    {body}
                }}>
        }}""",
        opset,
    )


def feed(a=(5, 2, 3), b=(5, 2, 3), state=(2, 3), dtype=np.float32):
    random = np.random.default_rng(0)
    shapes = {"h0": state, "as": a, "bs": b, "o": state[-1:]}
    return {name: random.integers(-3, 4, shape).astype(dtype) for name, shape in shapes.items()}


def agree(model, inputs, outputs=None):
    """A Scan is a fused node where the runtime may run nothing, and otherwise keeps its place."""
    if outputs is None:
        agree(model, inputs, upsweep_alone(model).run(None, inputs))
        outputs, ran = run_together(model, inputs)
        assert ran == ["Upsweep"]
    for got, expected in zip(outputs, runtime_alone(model).run(None, inputs), strict=True):
        assert_array_equal(got, expected, strict=True)


@pytest.mark.parametrize("opset", [9, 11, 16, 19, 21, 23])
@pytest.mark.parametrize(
    "body",
    [
        SUM,
        AFFINE,
        "n = Add(a, h)  y = Identity(n)",
        "p = Mul(b, h)  y = Add(a, p)  n = Identity(y)",
        "g = Identity(h)  p = Mul(g, b)  s = Add(p, b)  n = Identity(s)  y = Identity(s)",
        "p = Mul(h, k)  n = Add(p, b)  y = Identity(n)",
        "c = Constant <value = float[3] {1, 2, -1}> ()" + AFFINE.replace("a)", "c)"),
    ],
)
def test_bodies(body, opset):
    agree(scan_model(body, opset=opset), feed())


def test_a_variable_from_outside_the_body():
    model = scan_model("p = Mul(h, a)  n = Add(p, o)  y = Identity(n)")
    outputs, ran = run_together(model, feed())
    assert ran[-1] == ("Upsweep" if MINOR_VERSION >= 27 else "Scan")
    agree(model, feed(), outputs)


def test_a_scan_inside_another_graph():
    model = parse("""g (bool c, float[2] h0, float[T, 2] bs) => (float[2] z) <float k = {2}> {
        z = If(c) <else_branch = f () => (e) { e = Neg(h0) }, then_branch = t () => (last) {
            last = Scan(h0, bs) <num_scan_inputs = 1, body = step (h, b) => (n) {
                p = Mul(h, k)  n = Add(p, b)
            }>
        }>
    }""")
    inputs = {"c": np.array(True), "h0": np.ones(2, "f4"), "bs": np.ones((3, 2), "f4")}
    (z,), ran = run_together(model, inputs)
    assert z.tolist() == [15, 15]
    assert "Upsweep" in ran


@pytest.mark.parametrize("directions", list(itertools.product([0, 1], repeat=3)), ids=str)
@pytest.mark.parametrize("axes", [(0, 0, 0), (1, 1, 1), (-1, 2, -1), (1, 1, 0), (2, 0, 1)], ids=str)
@pytest.mark.parametrize("body", [SUM, AFFINE], ids=["sum", "affine"])
def test_axes_and_directions(body, axes, directions):
    attributes = (
        f", scan_input_axes = {list(axes[:2])}, scan_output_axes = [{axes[2]}]"
        f", scan_input_directions = {list(directions[:2])}"
        f", scan_output_directions = [{directions[2]}]"
    )
    a, b = (np.insert([2, 3], axis % 3, 5) for axis in axes[:2])
    agree(scan_model(body, attributes), feed(a, b))


@pytest.mark.parametrize("step", [(), (3,), (2, 1), (1, 1)], ids=str)
def test_steps_broadcast(step):
    agree(scan_model(AFFINE), feed(a=(5, *step)))
    agree(scan_model(SUM), feed(b=(5, *step)))


@pytest.mark.parametrize("outputs", ["last", "steps"])
def test_an_output_that_nothing_reads(outputs):
    agree(scan_model(AFFINE, ", scan_input_directions = [1, 1]", outputs), feed())


@pytest.mark.parametrize(("kind", "dtype"), [("double", "f8"), ("int64", "i8"), ("int32", "i4")])
def test_types(kind, dtype):
    agree(scan_model(SUM, kind=kind), feed(dtype=dtype))


def test_no_steps():
    inputs = feed(a=(0, 2, 3), b=(0, 3))
    last, steps = upsweep_alone(scan_model(AFFINE)).run(None, inputs)
    assert_array_equal(last, inputs["h0"])
    assert steps.shape == (0, 2, 3)


@pytest.mark.parametrize(
    "body",
    [
        "n = Add(h, h)  y = Identity(n)",
        "n = Add(a, b)  y = Identity(n)",
        "n = Sub(h, b)  y = Identity(n)",
        "n = Add(h, b)  y = Identity(h)",
        "n = Add(h, b)  y = Mul(n, a)",
        "p = Mul(a, b)  n = Add(h, p)  y = Identity(n)",
        "p = Mul(h, a)  n = Add(p, h)  y = Identity(n)",
        "p = Mul(h, h)  n = Add(p, b)  y = Identity(n)",
        "p = Add(h, a)  n = Mul(p, b)  y = Identity(n)",
        "m = ReduceMax(b)  n = Add(h, m)  y = Identity(n)",
    ],
)
def test_other_bodies_are_left_to_the_runtime(body):
    outputs, ran = run_together(scan_model(body), feed())
    assert "Scan" in ran
    agree(scan_model(body), feed(), outputs)


@pytest.mark.parametrize(
    ("attributes", "inputs", "message"),
    [
        ("", feed(a=(4, 2, 3)), "one scan input has 4 steps, another 5"),
        ("", feed(b=(5, 2, 2)), r"shape \[2, 2\], which does not broadcast to the state's, \[2, 3"),
        ("", feed(b=(5, 2, 3, 2)), "does not broadcast"),
        (", scan_input_axes = [0, 3]", feed(), "axis 3 is out of range"),
    ],
)
def test_bad_shapes(attributes, inputs, message):
    with pytest.raises(InvalidArgument, match=message):
        upsweep_alone(scan_model(AFFINE, attributes)).run(None, inputs)


def test_growing_coefficients_give_the_runtimes_finite_result():
    shape = (70000, 1, 4)
    inputs = {name: 0 * x for name, x in feed(shape, shape, shape[1:]).items()}
    inputs["as"][:] = 2
    inputs["bs"][-5:] = 1
    agree(scan_model(AFFINE), inputs)
    inputs["as"][:] = 1024
    agree(scan_model(AFFINE), inputs)
