import numpy as np
import pytest

import upsweep
from upsweep import Device, Tensor

X = np.array([[1, 2, 3], [4, 5, 6]], np.float32)


@pytest.fixture
def opened(request, device):
    return Device.cpu(threads=3) if device == "cpu" else request.getfixturevalue("gpu")


def test_tensors_chain(opened):
    x = opened.upload(X.T)
    assert (x.shape, x.dtype, x.device) == ((3, 2), np.float32, opened)
    assert repr(x) == f"<Tensor float32 (3, 2) on {opened.name}>"
    _, steps = upsweep.scan([1, 1], upsweep.cumsum(x, 1))
    result = upsweep.reduce_max(steps, 0, keepdims=False, device=opened.backend)
    assert isinstance(result, Tensor) and result.device == opened
    assert result.numpy().tolist() == np.asarray(result).tolist() == [7, 22]


def test_upload_and_numpy_copy(opened):
    values = X.copy()
    tensor = opened.upload(values)
    values[...] = 0
    tensor.numpy()[...] = 0
    np.testing.assert_array_equal(tensor.numpy(), X)


def test_out_may_be_on_either_side(opened):
    tensor = opened.empty(X.shape, np.float32)
    assert upsweep.cumsum(X, out=tensor) is tensor
    upsweep.cumsum(tensor, out=tensor)
    opened.synchronize()
    assert upsweep.cumsum(tensor, out=np.empty_like(X)).tolist() == [[1, 2, 3], [7, 11, 15]]


def test_a_tensor_stays_on_its_gpu(gpu):
    with pytest.raises(ValueError, match="x lives on"):
        upsweep.cumsum(gpu.upload(X), device="cpu")


def test_a_bad_index_surfaces_on_reading(gpu):
    with pytest.raises(IndexError, match="is 2"):
        upsweep.cumsum(upsweep.scatter_nd(gpu.upload(X), [[2]], X[:1])).numpy()


def test_devices():
    assert Device.cpu() == Device.cpu() != Device.reference()
    assert len({Device.cpu(), Device.cpu(), "cpu"}) == 2
    assert "3 threads" in Device.cpu(threads=3).name
    assert upsweep.reduce_sum(X, device=Device.reference()) == 21


def test_adapters(gpu):
    assert Device.adapters()[0].name in gpu.name
    with pytest.raises(ValueError, match="no adapter matches 'abacus'"):
        Device.webgpu("abacus")
