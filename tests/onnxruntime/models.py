"""Small models, and sessions that show who ran them."""

import json
import tempfile
from pathlib import Path

import onnx
import onnxruntime
from onnx import helper

import upsweep

MINOR_VERSION = int(onnxruntime.__version__.split(".")[1])


def parse(text, opset=18):
    return onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}]>{text}')


def one_node(op, inputs, opset=18, **attributes):
    """A model whose inputs are named as in `inputs`, with no shapes. Its output is y."""
    types = {name: helper.np_dtype_to_tensor_dtype(x.dtype) for name, x in inputs.items()}
    graph = helper.make_graph(
        [helper.make_node(op, list(inputs), ["y"], **attributes)],
        op,
        [helper.make_tensor_value_info(name, kind, None) for name, kind in types.items()],
        [helper.make_tensor_value_info("y", next(iter(types.values())), None)],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def quiet_options():
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return options


def runtime_alone(model):
    return onnxruntime.InferenceSession(model.SerializeToString(), quiet_options())


def upsweep_alone(model, **settings):
    """Fails unless the plugin takes every node."""
    options = quiet_options()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
    upsweep.ort.enable(options, **settings)
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=False)


def run_together(model, inputs):
    """Returns the outputs, and each node that ran: its operator, or Upsweep for the plugin's."""
    with tempfile.TemporaryDirectory() as folder:
        options = quiet_options()
        options.enable_profiling = True
        options.profile_file_prefix = f"{folder}/profile"
        upsweep.ort.enable(options)
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
        outputs = session.run(None, inputs)
        events = json.loads(Path(session.end_profiling()).read_text())
    nodes = [event["args"] for event in events if event["name"].endswith("_kernel_time")]
    ours = upsweep.ort.PROVIDER_NAME
    return outputs, ["Upsweep" if node["provider"] == ours else node["op_name"] for node in nodes]
