"""Runs an ONNX Scan, a moving average, on Upsweep. The model knows nothing of it."""

import numpy as np
import onnx.parser
import onnxruntime

import upsweep

MODEL = """
<ir_version: 9, opset_import: ["": 18]>
moving_average (float[C] start, float[T, C] x) => (float[C] last, float[T, C] averages) {
    half = Constant <value = float {0.5}> ()
    scaled = Mul(x, half)
    last, averages = Scan(start, scaled) <num_scan_inputs = 1, body = step (h, b) => (next, y) {
        decayed = Mul(h, half)
        next = Add(decayed, b)
        y = Identity(next)
    }>
}
"""

options = onnxruntime.SessionOptions()
upsweep.ort.enable(options)
session = onnxruntime.InferenceSession(onnx.parser.parse_model(MODEL).SerializeToString(), options)
print("providers:", *session.get_providers())

inputs = {"start": np.zeros(1, np.float32), "x": np.full((4, 1), 8, np.float32)}
last, averages = session.run(None, inputs)
print("averages:", *(f"{value:g}" for value in averages.flat))
