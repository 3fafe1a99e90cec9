"""ONNX Runtime on the CPU, with a model of one operator."""

import os
from typing import Any

import numpy as np

from .peer import Peer, Run, core_count, repeated_across_rows
from .workloads import Array, Workload


class OnnxRuntime(Peer):
    def __init__(self) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnx
        import onnxruntime

        self.onnx: Any = onnx
        self.ort: Any = onnxruntime
        self.ort.set_default_logger_severity(4)
        self.version = onnxruntime.__version__

    def upload(self, array: Array) -> Any:
        return np.array(array)

    def model_run(
        self,
        w: Workload,
        nodes: list[tuple[str, list[str], dict[str, Any]]],
        inputs: dict[str, Array],
        constants: dict[str, Any],
        shape: tuple[int, ...],
    ) -> Run:
        """Node k is an operator, its inputs and its attributes. Its output is named "nk"."""
        helper = self.onnx.helper
        out, last = np.empty(shape, w.inputs[0]["dtype"]), f"n{len(nodes) - 1}"

        def port(name: str, array: Array) -> Any:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            return helper.make_tensor_value_info(name, kind, array.shape)

        graph = helper.make_graph(
            [helper.make_node(op, ins, [f"n{k}"], **a) for k, (op, ins, a) in enumerate(nodes)],
            w.name,
            [port(name, array) for name, array in inputs.items()],
            [port(last, out)],
            [self.onnx.numpy_helper.from_array(np.array(v, "i8"), k) for k, v in constants.items()],
        )
        opset = helper.make_opsetid("", 26 if w.op == "CumProd" else 18)
        model = helper.make_model(graph, opset_imports=[opset], ir_version=9)
        options = self.ort.SessionOptions()
        options.intra_op_num_threads = core_count()
        session = self.ort.InferenceSession(model.SerializeToString(), options)
        session.disable_fallback()

        binding = session.io_binding()
        wrap = self.ort.OrtValue.ortvalue_from_numpy
        values = {name: wrap(array) for name, array in inputs.items()}
        for name, value in values.items():
            binding.bind_ortvalue_input(name, value)
        values[last] = wrap(out)
        binding.bind_ortvalue_output(last, values[last])

        def run() -> Any:
            session.run_with_iobinding(binding)
            return session, binding, values

        return run

    def cumulative(self, w: Workload, x: Any) -> Run:
        attributes = {name: int(w.flag(name)) for name in ("exclusive", "reverse")}
        nodes = [(w.op, ["x", "axis"], attributes)]
        return self.model_run(w, nodes, {"x": x}, {"axis": w.axis}, w.shape)

    def scan(self, w: Workload, state: Any, x: Any) -> Run:
        # Far faster than its Scan, which runs a subgraph for each step.
        inputs = {"x": x, "state": np.expand_dims(state, w.axis)}
        nodes: Any = [("CumSum", ["x", "axis"], {}), ("Add", ["n0", "state"], {})]
        return self.model_run(w, nodes, inputs, {"axis": w.axis}, w.shape)

    def scatter(self, w: Workload, data: Any, indices: Any, updates: Any) -> Run:
        inputs = {"data": data, "indices": indices, "updates": updates}
        nodes = [("ScatterElements", list(inputs), {"axis": w.axis, "reduction": w.reduction})]
        return self.model_run(w, nodes, inputs, {}, w.shape)

    def row_scatters(self, w: Workload, data: Any, rows: Any, updates: Any) -> list[Run]:
        # Its ScatterND loses updates where threads meet on a row, so that time would mean nothing.
        return [self.scatter(w, data, repeated_across_rows(np, rows, updates).copy(), updates)]

    def reduce(self, w: Workload, x: Any) -> Run:
        nodes = [(w.op, ["x", "axes"], {"keepdims": 0})]
        return self.model_run(w, nodes, {"x": x}, {"axes": w.axes}, w.kept_shape)

    def download(self, result: Any) -> Array:
        return np.asarray(result[1].copy_outputs_to_cpu()[0])
