"""PyTorch, CuPy and JAX on a real GPU. Each is tested if it is installed with CUDA."""

import os

import numpy as np
import pytest

import upsweep

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

N = 1 << 20
SUMS = np.arange(1, N + 1, dtype=np.float32)


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("this JAX has no CUDA")
    return jax


def test_torch_calls_join_the_current_stream_and_do_not_wait(torch):
    upsweep.cumsum(torch.ones(N, device="cuda"))
    x = torch.zeros(N, device="cuda")
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        x.add_(0) * 2  # A kernel's first use waits for the device.
        torch.cuda.synchronize()
        torch.cuda._sleep(1_000_000_000)
        sums = upsweep.cumsum(x.add_(1))
        assert not stream.query()
        doubled = sums * 2
    stream.synchronize()
    assert type(sums) is torch.Tensor
    np.testing.assert_array_equal(doubled.cpu(), 2 * SUMS)


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float64", "int32", "bool"])
def test_torch_types_views_and_outputs(torch, dtype):
    x = (torch.arange(60, device="cuda") % 3).to(getattr(torch, dtype)).reshape(6, 10)
    for view in (x, x.T, x[1:, 1:], x.flatten()[1:], x[:0]):
        expected = view.cpu().double().cumsum(0)
        result = upsweep.cumsum(view)
        assert torch.equal(result.cpu().double(), expected)
        strided = result.new_zeros((*view.shape, 2))[..., 0]
        assert upsweep.cumsum(view, out=strided) is strided
        assert torch.equal(strided, result)


def test_a_bad_index_leaves_strided_data_in_place_alone(torch):
    whole = torch.zeros(8, device="cuda")
    indices, updates = torch.tensor([0, 1, 9], device="cuda"), torch.ones(3, device="cuda")
    upsweep.scatter_elements(whole[::2], indices, updates, reduction="add", out=whole[::2])
    with pytest.raises(IndexError, match=r"indices\[2\] is 9"):
        upsweep.Device.cuda().synchronize()
    assert not whole.any()


def test_torch_is_told_of_a_write_and_gradients_are_refused(torch):
    w = torch.ones(3, device="cuda", requires_grad=True)
    x = torch.tensor([1.0, 2, 3], device="cuda")
    loss = (w * x).sum()
    upsweep.cumsum(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with pytest.raises(TypeError, match="detach"):
        upsweep.cumsum(w)


def test_torch_graphs_replay_a_scan_and_a_row_scatter(torch):
    x = torch.zeros(N // 64, 64, device="cuda")
    rows = (torch.arange(N // 64, device="cuda") % 100)[:, None]
    data = torch.zeros(100, 64, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        sums = upsweep.cumsum(x.flatten())
        bins = upsweep.scatter_nd(data, rows, x, reduction="add")
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
        np.testing.assert_array_equal(sums.cpu(), value * SUMS)
        assert torch.equal(bins, data.index_add(0, rows[:, 0], x))


def test_a_bad_index_in_a_torch_result_is_raised_by_the_next_call(torch):
    x = torch.zeros(4, device="cuda")
    upsweep.scatter_elements(x, torch.tensor([0, 9], device="cuda"), x[:2]).cpu()
    with pytest.raises(IndexError, match=r"indices\[1\] is 9"):
        upsweep.cumsum(x)
    assert upsweep.cumsum(x).sum() == 0


def test_a_tensor_is_shared_with_torch(torch, gpu):
    tensor = upsweep.cumsum(gpu.upload(np.ones(N, np.float32)))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.from_dlpack(tensor).mul_(2)
    gpu.synchronize()
    np.testing.assert_array_equal(tensor, 2 * SUMS)


def test_cupy_calls_join_the_current_stream(cupy):
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.ones(2 * N, cupy.float32)[::2]
        state, sums = upsweep.scan(1, x)
        assert type(sums) is cupy.ndarray
        np.testing.assert_array_equal(sums.get(), SUMS + 1)
        assert state.get() == N + 1
        upsweep.cumsum(x, out=x)
        np.testing.assert_array_equal(x.get(), SUMS)


def test_jax_arrays_give_jax_arrays_and_are_never_written(jax):
    sums = upsweep.cumsum(jax.numpy.ones(N) * 2)
    assert isinstance(sums, jax.Array)
    np.testing.assert_array_equal(sums / 2, SUMS)
    with pytest.raises(TypeError, match="cannot be changed"):
        upsweep.cumsum(sums, out=sums)
