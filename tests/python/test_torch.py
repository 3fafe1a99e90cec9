"""Calls on PyTorch tensors beside autograd and torch.compile."""

import contextlib

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import upsweep

WRITES = {
    "in place": lambda x: upsweep.cumsum(x, out=x),
    "from a list": lambda x: upsweep.cumsum([1, 1, 1], out=x),
    "strided view": lambda x: upsweep.cumsum(x[::2], out=x[::2]),
    "second of a pair": lambda x: upsweep.scan(0, x, out=(np.empty((), "f4"), x)),
    "scatter": lambda x: upsweep.scatter_elements(x, [0], [9], out=x),
}


def graph():
    w, x = torch.ones(3, requires_grad=True), torch.tensor([1.0, 2, 3])
    return w, x, (w * x).sum()


@pytest.mark.parametrize("write", WRITES)
def test_backward_raises_if_a_saved_tensor_was_overwritten(write):
    _, x, loss = graph()
    WRITES[write](x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_reading_and_refused_calls_leave_gradients_alone():
    w, x, loss = graph()
    upsweep.cumsum(x)
    with contextlib.suppress(ValueError):
        upsweep.cumsum(x, axis=1, out=x)
    loss.backward()
    assert w.grad.tolist() == [1, 2, 3]


def test_out_under_inference_mode_and_forward_mode():
    with torch.inference_mode():
        x = torch.ones(2)
        assert upsweep.cumsum(x, out=x).tolist() == [1, 2]
    with forward_ad.dual_level(), pytest.raises(TypeError, match="forward-mode gradient"):
        upsweep.cumsum([1, 2], out=forward_ad.make_dual(torch.ones(2), torch.ones(2)))


def test_torch_compile_breaks_its_graph_at_a_call():
    graphs = []

    def backend(module, inputs):
        graphs.append(module)
        return module

    @torch.compile(backend=backend)
    def model(x):
        y = torch.from_numpy(upsweep.cumsum(x * 2)) + 1
        upsweep.cumsum(y, out=y)
        total = upsweep.reduce_sum(upsweep.Device.cpu().upload(y))
        return y + torch.from_dlpack(total) + total.numpy().item() - float(total)

    for _ in range(2):
        assert model(torch.ones(3)).tolist() == [3 + 26, 8 + 26, 15 + 26]
    assert len(graphs) >= 2
