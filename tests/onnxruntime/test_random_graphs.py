"""Seeded random graphs of several nodes, run with the plugin and by the runtime alone.

A node can be right by itself and still change what the runtime does with its neighbours.
"""

import numpy as np
import onnxruntime
import pytest
from models import run_together, runtime_alone
from numpy.testing import assert_allclose
from onnx import helper, numpy_helper

REDUCTIONS = ["Sum", "Min", "Max", "Mean", "L1", "L2", "SumSquare", "Prod", "LogSumExp"]
GRAPHS = 150


class Graph:
    """Grows a graph one node at a time. Each node reads values that are there already."""

    def __init__(self, seed, dtype):
        self.random = np.random.default_rng(seed)
        self.dtype = np.dtype(dtype)
        self.nodes, self.constants, self.feeds, self.shapes = [], [], {}, {}
        self.input(self.pick([(3, 5), (1, 70), (2, 1, 9), (4, 3, 2), (1,), (130,), (2, 0, 3)]))
        steps = [self.reduce, self.cumsum, self.scatter, self.scatter_rows, self.scan]
        steps += [self.square, self.unary, self.unary, self.mix, self.squeeze]
        for _ in range(self.random.integers(3, 7)):
            recent = list(self.shapes)[-2:]
            self.pick(steps)(self.pick(recent))

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def numbers(self, shape):
        """Positive, so that no sum cancels. The square of the greatest is beyond float16."""
        return self.random.choice([1, 2, 3, 300], shape, p=[0.5, 0.3, 0.15, 0.05]).astype(
            self.dtype
        )

    def input(self, shape, listed=True):
        name = f"x{len(self.feeds)}"
        self.feeds[name] = np.asarray(self.numbers(shape))
        if listed:
            self.shapes[name] = tuple(shape)
        return name

    def constant(self, values):
        self.constants.append(numpy_helper.from_array(np.array(values), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def add(self, op, inputs, shape, **attributes):
        name = f"v{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], **attributes))
        self.shapes[name] = tuple(shape)
        return name

    def has_elements(self, x):
        return len(self.shapes[x]) > 0 and 0 not in self.shapes[x]

    def axis_of(self, x):
        rank = len(self.shapes[x])
        return int(self.random.integers(-rank, rank))

    def reduce(self, x):
        shape, keep = self.shapes[x], int(self.random.integers(2))
        axes = [self.axis_of(x) for _ in range(self.random.integers(1, 3))] if shape else [0]
        result = np.empty(shape).sum(tuple({a % len(shape) for a in axes if shape}), keepdims=keep)
        names = REDUCTIONS if self.dtype.kind == "f" else ["Sum", "Min", "Max", "L1"]
        self.add(f"Reduce{self.pick(names)}", [x, self.constant(axes)], result.shape, keepdims=keep)

    def cumsum(self, x):
        if self.shapes[x]:
            flags = {name: int(self.random.integers(2)) for name in ("exclusive", "reverse")}
            self.add("CumSum", [x, self.constant(self.axis_of(x))], self.shapes[x], **flags)

    def scatter(self, x):
        if self.has_elements(x):
            shape, axis = self.shapes[x], self.axis_of(x)
            indices = self.constant(self.random.integers(-shape[axis], shape[axis], shape))
            inputs = [x, indices, self.pick([x, self.input(shape, listed=False)])]
            reduction = self.pick(["none", "add", "max", "min"])
            self.add("ScatterElements", inputs, shape, axis=axis, reduction=reduction)

    def scatter_rows(self, x):
        if self.has_elements(x):
            shape = self.shapes[x]
            row = self.constant([[self.random.integers(shape[0])]])
            inputs = [x, row, self.input((1, *shape[1:]), listed=False)]
            self.add("ScatterND", inputs, shape, reduction=self.pick(["none", "add"]))

    def scan(self, x):
        if not self.has_elements(x):
            return
        shape, kind = self.shapes[x], helper.np_dtype_to_tensor_dtype(self.dtype)
        h, b, n, y = (f"{name}{len(self.nodes)}" for name in "hbny")
        nodes = [helper.make_node("Add", [h, b], [n]), helper.make_node("Identity", [n], [y])]
        if self.dtype.kind == "f" and self.random.integers(2):
            decay = self.constant(self.dtype.type(0.5))
            nodes[0].input[0] = f"decayed_{h}"
            nodes.insert(0, helper.make_node("Mul", [h, decay], [f"decayed_{h}"]))
        ports = [helper.make_tensor_value_info(name, kind, shape[1:]) for name in (h, b, n, y)]
        body = helper.make_graph(nodes, f"body_{h}", ports[:2], ports[2:])
        inputs = [self.input(shape[1:], listed=False), x]
        self.add("Scan", inputs, shape, body=body, num_scan_inputs=1)
        self.nodes[-1].output.insert(0, f"last_{h}")

    def square(self, x):
        self.add("Mul", [x, x], self.shapes[x])

    def unary(self, x):
        names = ["Sqrt", "Sqrt", "Abs"] if self.dtype.kind == "f" else ["Abs", "Identity"]
        self.add(self.pick(names), [x], self.shapes[x])

    def mix(self, x):
        self.add("Add", [x, self.input(self.shapes[x], listed=False)], self.shapes[x])

    def squeeze(self, x):
        self.add("Squeeze", [x], [extent for extent in self.shapes[x] if extent != 1])

    def model(self):
        """Shapes are left open, so that the runtime learns some ranks only as it runs."""
        kind = helper.np_dtype_to_tensor_dtype(self.dtype)
        made = [name for name in self.shapes if name not in self.feeds]
        last = self.add("Identity", [list(self.shapes)[-1]], ()) if not made else made[-1]
        outputs = sorted({last, *(name for name in made if self.random.random() < 0.2)})
        inputs = [
            helper.make_tensor_value_info(name, kind, [None] * x.ndim)
            for name, x in self.feeds.items()
        ]
        outputs = [helper.make_tensor_value_info(name, kind, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, self.constants)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)


def runtime_errors():
    names = ["Fail", "InvalidArgument", "InvalidGraph", "NotImplemented", "RuntimeException"]
    return tuple(getattr(onnxruntime.capi.onnxruntime_pybind11_state, name) for name in names)


@pytest.mark.parametrize(
    ("dtype", "tolerance"), [("f2", 2e-3), ("f4", 1e-4), ("f8", 1e-12), ("i8", 0)]
)
def test_the_plugin_changes_no_working_model(dtype, tolerance):
    compared = taken = 0
    for seed in range(GRAPHS):
        graph = Graph(seed, dtype)
        model = graph.model()
        try:
            expected = runtime_alone(model).run(None, graph.feeds)
        except runtime_errors():
            continue  # Not a working model: the runtime lacks some kernels, above all for float16.
        got, ran = run_together(model, graph.feeds)
        for ours, theirs in zip(got, expected, strict=True):
            assert_allclose(ours, theirs, tolerance, err_msg=f"seed {seed}", strict=True)
        compared += 1
        taken += "Upsweep" in ran
    assert compared > GRAPHS // 2
    assert taken > (0 if dtype == "f2" else compared // 2)
