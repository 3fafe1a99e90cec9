"""ONNX Runtime, on the CPU or through its WebGPU provider: a model of one operator."""

import math
import os
from typing import Any

import numpy as np

from .peer import LeftOut, Peer, Run, core_count
from .workloads import Array, Workload, integer_range


def updates_on_busiest_slot(w: Workload) -> float:
    spec = w.inputs[1]
    low, high = integer_range(spec, w)
    slots = {"constant": 1, "permutation": math.inf, "zipfRows": math.log(high) + 1}
    return float(spec["shape"][w.axis] / slots.get(spec.get("dist", ""), high - low))


def refuse_endless(w: Workload) -> None:
    """Leaves out what would hold the GPU for many seconds in one dispatch."""
    if w.op in ("CumSum", "Scan") and math.prod(w.shape) * w.shape[w.axis] > 1e12:
        raise LeftOut("its CumSum is quadratic in the axis")
    swaps = w.reduction == "mul" or (w.reduction != "none" and "float" in w.inputs[0]["dtype"])
    if swaps and updates_on_busiest_slot(w) > 10_000:
        raise LeftOut("its compare-and-swap loop is quadratic in the collisions")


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

    def session_options(self) -> Any:
        options = self.ort.SessionOptions()
        options.intra_op_num_threads = core_count()
        return options

    def resident(self, session: Any, array: Array, filled: bool) -> Any:
        return self.ort.OrtValue.ortvalue_from_numpy(array)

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
        session = self.ort.InferenceSession(model.SerializeToString(), self.session_options())
        session.disable_fallback()

        binding = session.io_binding()
        values = {name: self.resident(session, array, True) for name, array in inputs.items()}
        for name, value in values.items():
            binding.bind_ortvalue_input(name, value)
        values[last] = self.resident(session, out, False)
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
        nodes = [(w.op, list(inputs), {"axis": w.axis, "reduction": w.reduction})]
        return self.model_run(w, nodes, inputs, {}, w.shape)

    def reduce(self, w: Workload, x: Any) -> Run:
        nodes = [(w.op, ["x", "axes"], {"keepdims": 0})]
        return self.model_run(w, nodes, {"x": x}, {"axes": w.axes}, w.kept_shape)

    def download(self, result: Any) -> Array:
        return np.asarray(result[1].copy_outputs_to_cpu()[0])


class OnnxRuntimeWebGpu(OnnxRuntime):
    def __init__(self) -> None:
        # Lists the provider where ONNX Runtime sees no GPU, as in a container. The provider picks
        # its adapter by itself, and still prefers hardware.
        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")
        super().__init__()
        from importlib import metadata

        import onnxruntime_ep_webgpu as plugin

        self.ort.register_execution_provider_library("webgpu", plugin.get_library_path())
        self.devices = [d for d in self.ort.get_ep_devices() if d.ep_name == plugin.get_ep_name()]
        if not self.devices:
            raise RuntimeError("the provider found no adapter")
        self.version += f", provider {metadata.version('onnxruntime-ep-webgpu')}"

    def prepare(self, workload: Workload, inputs: list[Array]) -> Run:
        refuse_endless(workload)
        return super().prepare(workload, inputs)

    def upload(self, array: Array) -> Any:
        return array

    def session_options(self) -> Any:
        options = self.ort.SessionOptions()
        provider = {"enableInt64": "1", "preserveDevice": "1"}
        options.add_provider_for_devices(self.devices[:1], provider)
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        return options

    def resident(self, session: Any, array: Array, filled: bool) -> Any:
        value = session.create_ortvalue_from_shape_and_type(array.shape, array.dtype.type, "webgpu")
        if filled:
            self.ort.copy_tensors([super().resident(session, array, filled)], [value])
        return value

    def wait(self, result: Any) -> Any:
        # Reading anything back waits for the whole queue.
        session, word = result[0], np.zeros(1, np.float32)
        on_host = super().resident(session, word, False)
        self.ort.copy_tensors([self.resident(session, word, False)], [on_host])
        return result
