"""CUDA from Python with no other GPU library, so the emulator can run it too."""

import sys

import numpy as np
import pytest

import upsweep

X = np.arange(1, 7, dtype=np.float32).reshape(2, 3)


class Producer:
    """A library that is known only by its DLPack methods."""

    def __init__(self, tensor, versioned=True):
        self.tensor = tensor
        self.versioned = versioned
        self.streams = []

    def __dlpack_device__(self):
        return self.tensor.__dlpack_device__()

    def __dlpack__(self, stream, **options):
        if options and not self.versioned:
            raise TypeError("unexpected keyword")
        self.streams.append(stream)
        return self.tensor.__dlpack__(stream=stream, **options)


def test_host_arrays_are_copied_both_ways_and_float64_stays_float64():
    np.testing.assert_array_equal(upsweep.cumsum(X, 1, device="cuda"), X.cumsum(1))
    assert upsweep.reduce_sum([1 + 2**-40, 2], keepdims=False, device="cuda") == 3 + 2**-40


def test_a_tensor_is_exported_where_it_lies_or_copied_to_the_host(gpu):
    tensor = upsweep.cumsum(gpu.upload(X), 1)
    assert tensor.device == gpu == upsweep.Device.cuda(0)
    assert tensor.__dlpack_device__() == (2, 0)
    np.testing.assert_array_equal(np.from_dlpack(tensor, device="cpu"), X.cumsum(1))


@pytest.mark.parametrize("versioned", [True, False])
def test_any_producer_is_used_where_it_lies(gpu, versioned):
    x = Producer(gpu.upload(X), versioned)
    state, steps = upsweep.scan([10, 20, 30], x)
    np.testing.assert_array_equal(steps, X.cumsum(0) + [10, 20, 30])
    assert (state.device, x.streams) == (gpu, [1])
    assert upsweep.cumsum(x, 1, out=x) is x
    np.testing.assert_array_equal(x.tensor, X.cumsum(1))


def test_an_input_is_kept_alive_until_the_work_on_it_has_finished(gpu):
    tensor = gpu.upload(X)
    references = sys.getrefcount(tensor)
    upsweep.cumsum(Producer(tensor))
    assert sys.getrefcount(tensor) > references
    gpu.synchronize()
    upsweep.cumsum(Producer(gpu.upload(X)))
    assert sys.getrefcount(tensor) == references


def test_a_cuda_array_is_refused_on_another_device(gpu):
    with pytest.raises(ValueError, match="x lives on .*CUDA 0.*, but the call runs on"):
        upsweep.cumsum(Producer(gpu.upload(X)), device="cpu")


def test_a_bad_index_is_raised_when_its_result_is_read(gpu):
    result = upsweep.scatter_nd(gpu.upload(X), [[2]], [[7, 8, 9]])
    with pytest.raises(IndexError, match=r"indices\[0, 0\] is 2"):
        result.numpy()
    assert upsweep.reduce_max(gpu.upload(X)) == 6


def test_running_out_of_memory_is_a_memory_error(gpu):
    with pytest.raises(MemoryError):
        gpu.empty(2**42, np.float32)
