"""The functions and enable(), held to PyTorch on its own samples of its operators."""

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

import upsweep.torch as ut

FUNCTIONS = {name: getattr(ut, name) for name in ut.__all__} | {
    "_segment_reduce": ut.segment_reduce
}
REPLACED = (
    "cumsum cumprod cummax cummin logcumsumexp index_add scatter_add scatter_reduce index_put"
)
TYPES = [torch.float64, torch.float32, torch.bfloat16, torch.int32, torch.uint8, torch.bool]


def each_of(names):
    infos = [info for info in op_db if info.name in names]
    return pytest.mark.parametrize("info", infos, ids=[info.full_name for info in infos])


def results(function, sample, dtype=None):
    """The outputs, and in float64 the gradients too. With `dtype`, floats are cast first."""
    leaves = []

    def copied(value):
        if not isinstance(value, torch.Tensor) or not value.is_floating_point():
            return value.clone() if isinstance(value, torch.Tensor) else value
        leaves.append(value.detach().to(dtype or value.dtype).requires_grad_())
        return leaves[-1].clone()

    x, arguments = torch.utils._pytree.tree_map(copied, (sample.input, sample.args))
    output = function(x, *arguments, **sample.kwargs)
    outputs = list(output) if isinstance(output, tuple) else [output]
    if sample.input.dtype is torch.float64 and outputs[0].requires_grad:
        outputs += torch.autograd.grad(outputs[0], leaves, torch.full_like(outputs[0], 0.5))
    return outputs


def expected_of(function, sample):
    """PyTorch rounds bfloat16 at every step, so float32 stands for it."""
    if sample.input.dtype is not torch.bfloat16 or "dtype" in sample.kwargs:
        return results(function, sample)
    wide = results(function, sample, torch.float32)
    return [each.bfloat16() if each.is_floating_point() else each for each in wide]


def samples_of(info, device):
    for dtype in TYPES:
        if info.supports_dtype(dtype, device):
            yield from info.sample_inputs(device, dtype)


def assert_close(got, expected, sample):
    coarse = torch.bfloat16 in (sample.input.dtype, sample.kwargs.get("dtype"))
    tolerance = {"atol": 0.1, "rtol": 0.02} if coarse else {}
    torch.testing.assert_close(
        got, expected, equal_nan=True, **tolerance, msg=lambda text: f"{text}\n{sample}"
    )


@each_of(FUNCTIONS)
def test_functions(info, device):
    for sample in samples_of(info, device):
        assert_close(results(FUNCTIONS[info.name], sample), expected_of(info.op, sample), sample)


@each_of(REPLACED.split())
def test_enabled(info, device):
    forms = [form for form in (info.op, info.inplace_variant) if form is not None]
    pairs = []
    for sample in samples_of(info, device):
        for form in forms:
            if form is info.op or expected_of(info.op, sample)[0].dtype is sample.input.dtype:
                pairs.append((form, sample, expected_of(form, sample)))
    with ut.enabled():
        for form, sample, expected in pairs:
            assert_close(results(form, sample), expected, sample)
        taken, left = ut.usage()[info.name]
    assert taken > left


@each_of({info.name for info in op_db if info.error_inputs_func} & {*FUNCTIONS, *REPLACED.split()})
def test_errors(info, device):
    for bad in info.error_inputs(device):
        sample = bad.sample_input
        with ut.enabled(), pytest.raises(bad.error_type, match=bad.error_regex):
            info.op(sample.input, *sample.args, **sample.kwargs)
        if "out" not in sample.kwargs:
            with pytest.raises(bad.error_type, match=bad.error_regex):
                FUNCTIONS[info.name](sample.input, *sample.args, **sample.kwargs)
