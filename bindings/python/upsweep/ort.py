"""Runs a model's scans, scatters and reductions on Upsweep, inside ONNX Runtime.

options = onnxruntime.SessionOptions()
upsweep.ort.enable(options)
session = onnxruntime.InferenceSession("model.onnx", options)  # With no `providers`.
"""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    import onnxruntime

    from ._types import Order

__all__ = ["PROVIDER_NAME", "enable", "library_path"]

PROVIDER_NAME = "UpsweepExecutionProvider"

_ORDER_KEY = f"ep.{PROVIDER_NAME.lower()}.order"
_registering = threading.Lock()


def library_path() -> str:
    """The plugin's file, for registering it with ONNX Runtime from another language."""
    return os.path.join(os.path.dirname(_native.__file__), "lib", "libupsweep_onnxruntime.so")


def _devices() -> list[onnxruntime.OrtEpDevice]:
    import onnxruntime

    return [device for device in onnxruntime.get_ep_devices() if device.ep_name == PROVIDER_NAME]


def _is_enabled(session_options: onnxruntime.SessionOptions) -> bool:
    try:
        session_options.get_session_config_entry(_ORDER_KEY)
    except RuntimeError:
        return False
    return True


def enable(session_options: onnxruntime.SessionOptions, *, order: Order = "parallel") -> None:
    """Makes the sessions that are created with these options use Upsweep where it can serve.

    Pass no `providers` to `InferenceSession`: they would replace this one. `order` is as for the
    operators. It needs ONNX Runtime 1.24 or later.
    """
    import onnxruntime

    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 24):
        raise _native.UnsupportedError(
            f"ONNX Runtime is {onnxruntime.__version__}, but Upsweep needs 1.24 or later"
        )
    if not isinstance(session_options, onnxruntime.SessionOptions):
        kind = type(session_options).__name__
        raise TypeError(f"session_options is a {kind}, but must be an onnxruntime.SessionOptions")
    if order not in ("parallel", "serial"):
        raise ValueError(f"order is {order!r}, but must be 'parallel' or 'serial'")

    with _registering:
        if not _devices():
            onnxruntime.register_execution_provider_library(PROVIDER_NAME, library_path())
    if not _is_enabled(session_options):
        session_options.add_provider_for_devices(_devices(), {"order": order})
    elif session_options.get_session_config_entry(_ORDER_KEY) != order:
        session_options.add_session_config_entry(_ORDER_KEY, order)
