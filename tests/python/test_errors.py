import numpy as np
import pytest
import torch

import upsweep
from upsweep import cumsum, reduce_sum, scan, scatter_elements

X = np.ones((2, 3), np.float32)
BYTES = np.zeros(2, np.int8)
FLAT = np.ones(4)
STRIDED = np.ones((3, 4))[:, ::2]

REFUSED = [
    (ValueError, "axis 2 is out of range", lambda: cumsum(X, 2)),
    (ValueError, "axis is .* 64 bits", lambda: cumsum(X, 2**64)),
    (TypeError, "axis is 1.0", lambda: cumsum(X, 1.0)),
    (TypeError, "axis is None", lambda: cumsum(X, None)),
    (TypeError, "axis is True", lambda: cumsum(X, True)),
    (TypeError, "reverse is 'no'", lambda: cumsum(X, reverse="no")),
    (ValueError, "exclusive is 2", lambda: cumsum(X, exclusive=2)),
    (ValueError, "order is 'C'.* 'parallel' or 'serial'", lambda: cumsum(X, order="C")),
    (ValueError, "'gpu'.* 'cpu', 'webgpu'", lambda: cumsum(X, device="gpu")),
    (TypeError, "device.* is 0", lambda: cumsum(X, device=0)),
    (ValueError, "output_dtype is int32", lambda: cumsum(X, output_dtype="int32")),
    (TypeError, "axes is '0'", lambda: reduce_sum(X, "0")),
    (TypeError, "one of axes is 0.5", lambda: reduce_sum(X, [0.5])),
    (ValueError, "axis 1 twice", lambda: reduce_sum(X, [1, -1])),
    (TypeError, "x cannot be .* complex64", lambda: cumsum(X.astype("c8"))),
    (TypeError, "x cannot be .* float128", lambda: cumsum(X.astype("g"))),
    (TypeError, "x cannot be .* timedelta", lambda: cumsum(np.zeros(2, "m8[s]"))),
    (TypeError, "x cannot be this NoneType", lambda: cumsum(None)),
    (TypeError, "x cannot be this str", lambda: cumsum("12")),
    (TypeError, "mask", lambda: cumsum(np.ma.masked_equal(X, 1))),
    (TypeError, "detach", lambda: cumsum(torch.ones(2, requires_grad=True))),
    (TypeError, "x cannot be this Tensor", lambda: cumsum(torch.ones(2, dtype=torch.cfloat))),
    (TypeError, "resolve_neg", lambda: cumsum(torch.tensor([1j]).conj().imag)),
    (TypeError, "no memory", lambda: cumsum(torch._efficientzerotensor(3))),
    (TypeError, "no memory", lambda: cumsum(torch._efficientzerotensor(3)[1:])),
    (ValueError, "overlap", lambda: scan(FLAT[:2], STRIDED + 1, out=(STRIDED[0], STRIDED))),
    (ValueError, "out is broadcast", lambda: cumsum(X, out=torch.ones(3).expand(2, 3))),
    (ValueError, "overlaps itself", lambda: cumsum(X, out=torch.ones(4).unfold(0, 3, 1))),
    (ValueError, "x holds -1, .* uint64", lambda: cumsum([2**63, -1])),
    (ValueError, "state holds 65520, .* float16", lambda: scan(65520, np.ones(2, "f2"))),
    (ValueError, "39, .* bfloat16", lambda: scan(-1e39, torch.ones(2, dtype=torch.bfloat16))),
    (ValueError, "x cannot be this list", lambda: cumsum([[1], [2, 3]])),
    (ValueError, "x is bool", lambda: upsweep.reduce_mean([True])),
    (ValueError, "33", lambda: cumsum(np.ones([1] * 33))),
    (ValueError, "initial_state is float64", lambda: scan(np.zeros(3), X)),
    (
        ValueError,
        "reduction is 'plus'",
        lambda: scatter_elements(BYTES, [0], [1], reduction="plus"),
    ),
    (ValueError, "updates holds 128", lambda: scatter_elements(BYTES, [0], [128])),
    (TypeError, "updates holds float64", lambda: scatter_elements(BYTES, [0], [0.5])),
    (TypeError, "indices holds float64", lambda: scatter_elements(BYTES, [0.0], [1])),
    (TypeError, "indices holds bool", lambda: scatter_elements(BYTES, [True], [1])),
    (ValueError, r"y is float32 \[3, 2\]", lambda: cumsum(X, out=X.T.copy())),
    (ValueError, "y is float64", lambda: cumsum(X, out=np.empty((2, 3)))),
    (ValueError, "overlaps", lambda: cumsum(FLAT[:3], out=FLAT[1:])),
    (TypeError, "out is a list", lambda: cumsum([1], out=[0])),
    (TypeError, r"tuple \(final_state, scan_output\)", lambda: scan(X[0], X, out=X)),
    (ValueError, "threads is -1", lambda: upsweep.Device.cpu(threads=-1)),
    (ValueError, "-1", lambda: upsweep.Device.cpu().empty([-1], "f4")),
    (MemoryError, "cannot allocate", lambda: upsweep.Device.cpu().empty(2**56, "f4")),
]


@pytest.mark.parametrize(("kind", "message", "call"), REFUSED, ids=[row[1] for row in REFUSED])
def test_bad_arguments(kind, message, call):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("step", [1, 2])
def test_a_bad_index_loses_nothing(device, step):
    data = np.arange(6, dtype=np.float32)[::step]
    before = data.copy()
    with pytest.raises(IndexError, match=r"indices\[1\] is 7"):
        scatter_elements(data, [0, 7], [9, 9], out=data, device=device)
    np.testing.assert_array_equal(data, before)


def test_float64_on_webgpu(gpu):
    with pytest.raises(upsweep.UnsupportedError, match="float64"):
        cumsum(np.ones(1), device=gpu)
