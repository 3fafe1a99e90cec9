"""The onnx package's node tests, with the runtime's own kernels forbidden."""

import importlib
import pkgutil
import re
import warnings

import numpy as np
import onnx.backend.test.case.node as node_cases
import pytest
from models import upsweep_alone
from onnx.helper import get_attribute_value

import upsweep

MODULES = re.compile(
    r"logcumsumexp|cumsum|cumprod|scan|scatterelements|scatternd|reduce\w+|argm(ax|in)"
)

# The runtime loads no later one. The scatters' next version only adds a reduction and a type.
NEWEST_OPSET = 28

# The cases that the plugin does not run, and how they fail. docs/onnxruntime.md gives the reasons.
LEFT = "fallback to CPU EP has been explicitly disabled"
DECLINED = {
    "test_scan_sum": LEFT,
    "test_scan9_multi_state": LEFT,
    "test_scatter_elements_mean": LEFT,
    "test_scatter_elements_mean_integer": LEFT,
    "test_scatternd_mean": LEFT,
    "test_scatternd_mean_integer": LEFT,
    "test_scatternd_batched_token_add_int32_indices": "invalid model.*int32",
}


def collect():
    """Importing a module makes its cases. Making every operator's would take a minute."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in pkgutil.iter_modules(node_cases.__path__):
            if MODULES.fullmatch(module.name):
                importlib.import_module(f"{node_cases.__name__}.{module.name}")
    for case in node_cases._NodeTestCases:
        for opset in case.model.opset_import:
            opset.version = min(opset.version, NEWEST_OPSET)
    # An expanded case spells its operator out in others.
    return {case.name: case for case in node_cases._NodeTestCases if "expanded" not in case.name}


CASES = collect()

# These need opset 29, so they run through the Python functions.
FUNCTIONS = {
    "LogCumSumExp": upsweep.logcumsumexp,
    "ScatterElements": upsweep.scatter_elements,
    "ScatterND": upsweep.scatter_nd,
}
TOO_NEW = {name for name in CASES if re.search("logcumsumexp|scatter.*(mean|int32_indices)", name)}


def test_every_operator_has_cases():
    assert len({case.model.graph.node[0].op_type for case in CASES.values()}) == 18


@pytest.mark.parametrize("name", sorted(CASES.keys() - DECLINED.keys() - TOO_NEW))
def test_taken(name):
    case = CASES[name]
    session = upsweep_alone(case.model)
    for inputs, expected in case.data_sets:
        names = [value.name for value in case.model.graph.input]
        outputs = session.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))
        for got, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_allclose(got, wanted, case.rtol, case.atol, strict=True)


@pytest.mark.parametrize("name", sorted(TOO_NEW))
def test_opset_29(name):
    case = CASES[name]
    (node,) = case.model.graph.node
    settings = {each.name: get_attribute_value(each) for each in node.attribute}
    if "reduction" in settings:
        settings["reduction"] = settings["reduction"].decode()
    for inputs, (wanted,) in case.data_sets:
        got = FUNCTIONS[node.op_type](*inputs, **settings)
        np.testing.assert_allclose(got, wanted, case.rtol, case.atol, strict=True)


@pytest.mark.parametrize("name", DECLINED)
def test_declined(name):
    with pytest.raises(Exception, match=DECLINED[name]):
        upsweep_alone(CASES[name].model)
