"""Runs a model's scans, scatters and reductions on Upsweep, inside ONNX Runtime.

options = onnxruntime.SessionOptions()
upsweep.ort.enable(options)
session = onnxruntime.InferenceSession("model.onnx", options)  # With no `providers`.
"""

from __future__ import annotations

import json
import os
import tempfile
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native

if TYPE_CHECKING:
    import onnxruntime

    from ._types import Order

__all__ = ["OPERATORS", "PROVIDER_NAME", "Node", "enable", "explain", "library_path"]

PROVIDER_NAME = "UpsweepExecutionProvider"
OPERATORS = (
    "CumSum",
    "CumProd",
    "Scan",
    "ScatterElements",
    "ScatterND",
    "ReduceSum",
    "ReduceProd",
    "ReduceMin",
    "ReduceMax",
    "ReduceMean",
    "ReduceL1",
    "ReduceL2",
    "ReduceSumSquare",
    "ReduceLogSum",
    "ReduceLogSumExp",
    "ArgMax",
    "ArgMin",
)

# Under this name, the plugin takes no node in a session whose options lack `order`.
_REGISTRATION = "upsweep.ort"
_OPTION_PREFIX = f"ep.{PROVIDER_NAME.lower()}."
_registering = threading.Lock()


@dataclass(frozen=True)
class Node:
    """A node of one of `OPERATORS`, and what the plugin did with it."""

    operator: str
    name: str
    output: str  # The name of its first output, since a node's own name is often empty.
    taken: bool
    reason: str  # Why it was left. Empty if it was taken.

    def __str__(self) -> str:
        outcome = "taken" if self.taken else f"left, as {self.reason}"
        return f"{self.operator} {self.name or self.output}: {outcome}"


def library_path() -> str:
    """The plugin's file, for registering it with ONNX Runtime from another language."""
    package = os.path.dirname(_native.__file__)
    if os.name == "nt":
        return os.path.join(package, "libupsweep_onnxruntime.dll")
    return os.path.join(package, "lib", "libupsweep_onnxruntime.so")


def _our_devices(devices: Iterable[onnxruntime.OrtEpDevice]) -> list[onnxruntime.OrtEpDevice]:
    return [device for device in devices if device.ep_name == PROVIDER_NAME]


def _choose_device(
    devices: Iterable[onnxruntime.OrtEpDevice], *, may_fuse: bool
) -> list[onnxruntime.OrtEpDevice]:
    """The plugin's devices differ only in whether the option `fuse` is set."""
    choose = max if may_fuse else min
    return [choose(_our_devices(devices), key=lambda device: "fuse" in device.ep_options)]


def _get_option(session_options: onnxruntime.SessionOptions, name: str) -> str | None:
    try:
        return str(session_options.get_session_config_entry(_OPTION_PREFIX + name))
    except RuntimeError:
        return None


def _set_option(session_options: onnxruntime.SessionOptions, name: str, value: str) -> None:
    if _get_option(session_options, name) != value:  # The runtime warns when one is set again.
        session_options.add_session_config_entry(_OPTION_PREFIX + name, value)


def _add_provider(session_options: onnxruntime.SessionOptions) -> None:
    """Puts the plugin behind every other provider, so that it takes no node from a GPU."""
    import onnxruntime

    with _registering:
        if not _our_devices(onnxruntime.get_ep_devices()):
            onnxruntime.register_execution_provider_library(_REGISTRATION, library_path())
    if session_options.has_providers():
        device = _choose_device(onnxruntime.get_ep_devices(), may_fuse=False)
        session_options.add_provider_for_devices(device, {})
        return

    # A provider that is added now would rank above those that are added later. A selection policy
    # gives way to them.
    def select(devices: list[onnxruntime.OrtEpDevice], *_: object) -> list[onnxruntime.OrtEpDevice]:
        return _choose_device(devices, may_fuse=not session_options.optimized_model_filepath)

    session_options.set_provider_selection_policy_delegate(select)


def _check_operators(operators: Iterable[str]) -> list[str]:
    if isinstance(operators, str):
        raise TypeError(f"operators is a str, but must be a list of names, as [{operators!r}]")
    names = list(operators)
    for name in names:
        if name not in OPERATORS:
            raise ValueError(f"operators has {name!r}, but must be from {', '.join(OPERATORS)}")
    return names


def enable(
    session_options: onnxruntime.SessionOptions,
    *,
    order: Order = "parallel",
    operators: Iterable[str] = OPERATORS,
) -> None:
    """Makes the sessions that are created with these options use Upsweep where it can serve.

    Pass no `providers` to `InferenceSession`, and add any others to the options before this call:
    they would replace this one. `order` is as for the operators. The plugin takes only nodes of
    `operators`, which are ONNX's names. It needs ONNX Runtime 1.24 or later.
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
    names = _check_operators(operators)

    if _get_option(session_options, "order") is None:
        _add_provider(session_options)
    _set_option(session_options, "order", order)
    _set_option(session_options, "operators", ",".join(names))


def explain(
    model: str | os.PathLike[str] | bytes, *, operators: Iterable[str] = OPERATORS
) -> list[Node]:
    """Lists the model's nodes of `OPERATORS`: which the plugin takes, and why it leaves others.

    `model` is a path or a serialized model, as for `InferenceSession`. This makes a session of it.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    enable(options, operators=operators)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "nodes.jsonl")
        _set_option(options, "report", str(report))
        onnxruntime.InferenceSession(model, options, enable_fallback=False)
        return [Node(**json.loads(line)) for line in report.read_bytes().splitlines()]
