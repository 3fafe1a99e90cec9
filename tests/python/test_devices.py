import ml_dtypes
import numpy as np
import pytest
import torch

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


def test_synchronize_reports_a_bad_index_once(gpu):
    upsweep.scatter_nd(gpu.upload(X), [[2]], X[:1])
    with pytest.raises(IndexError, match="is 2"):
        gpu.synchronize()
    gpu.synchronize()


def test_a_tensor_of_one_element_has_its_value(opened):
    five, zero = upsweep.reduce_sum(opened.upload([2, 3])), opened.upload(np.float32(0))
    assert five and not zero
    assert five == 5 and five != 6 and 4 < five <= 5 and five > zero
    assert (int(five), float(five)) == (5, 5.0)
    assert five in [None, five] and five in {five}


def test_larger_tensors_compare_by_element_and_have_no_truth(opened):
    row = opened.upload(X[0])
    other = [1, 0, 3]
    for form in (list, np.array, torch.tensor, opened.upload):
        assert (row == form(other)).tolist() == [True, False, True]
        assert np.asarray(form(other) != row).tolist() == [False, True, False]
    for tensor in (row, opened.empty(0, "f4")):
        with pytest.raises(TypeError, match="not one number or truth value"):
            bool(tensor)


@pytest.mark.parametrize("dtype", ["f2", "f4", "i8", "u1", "bool"])
def test_dlpack_export(opened, dtype):
    for values in (X.astype(dtype), np.array(1, dtype), np.zeros((0, 2), dtype)):
        tensor = opened.upload(values)
        for exported in (np.from_dlpack(tensor), torch.from_dlpack(tensor).numpy()):
            np.testing.assert_array_equal(exported, values, strict=True)


def test_dlpack_export_shares_host_memory_and_outlives_the_tensor():
    tensor = Device.cpu().upload(X.astype(ml_dtypes.bfloat16))
    shared = torch.from_dlpack(tensor)
    upsweep.cumsum(tensor, out=tensor)
    del tensor
    assert shared.dtype == torch.bfloat16 and shared.tolist() == [[1, 2, 3], [5, 7, 9]]

    tensor = Device.cpu().upload(X)
    np.from_dlpack(tensor, copy=True)[...] = 0
    np.testing.assert_array_equal(tensor, X)


def test_dlpack_export_from_a_gpu_says_that_it_is_a_copy(gpu):
    tensor = gpu.upload(X)
    with pytest.raises(BufferError, match="only as a copy"):
        np.from_dlpack(tensor, copy=False)
    with pytest.raises(ValueError, match="exports a copy"):
        upsweep._native.from_dlpack(tensor.__dlpack__(max_version=(1, 0)), to_write=True)


def test_devices():
    assert Device.cpu() == Device.cpu() != Device.reference()
    assert len({Device.cpu(), Device.cpu(), "cpu"}) == 2
    assert "3 threads" in Device.cpu(threads=3).name
    assert upsweep.reduce_sum(X, device=Device.reference()) == 21
    assert upsweep.reduce_sum(X, device="reference") == 21


def test_adapters(gpu):
    assert Device.adapters()[0].name in gpu.name
    with pytest.raises(ValueError, match="no adapter matches 'abacus'"):
        Device.webgpu("abacus")
