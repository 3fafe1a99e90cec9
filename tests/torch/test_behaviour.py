"""Errors, threads, autocast, and what enable() takes."""

import subprocess
import sys
import threading
import warnings

import numpy as np
import pytest
import torch

import upsweep
import upsweep.torch as ut


def run_python(script):
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize("bad", [-1, 3])
def test_a_bad_index_on_the_cpu_raises_as_pytorch_does(bad):
    x, index = torch.zeros(3), torch.tensor([0, bad])
    for name, more in ("index_add", ()), ("scatter_add", ()), ("scatter_reduce", ("amax",)):
        arguments = (x, 0, index, torch.ones(2), *more)
        with pytest.raises((IndexError, RuntimeError)) as theirs:
            getattr(torch, name)(*arguments)
        with pytest.raises(theirs.type) as ours:
            getattr(ut, name)(*arguments)
        with ut.enabled(), pytest.raises(theirs.type) as replaced:
            getattr(torch, name)(*arguments)
        assert str(ours.value) == str(replaced.value) == str(theirs.value)


@pytest.mark.parametrize("name", ["index_add", "scatter_add", "scatter_reduce"])
def test_scatters_refuse_what_only_upsweeps_own_functions_take(name, device):
    x = torch.zeros(3, 2, device=device)
    index = torch.zeros((3,) if name == "index_add" else (3, 2), dtype=torch.long, device=device)
    more = ("amax",) if name == "scatter_reduce" else ()
    for arguments in (
        (x, 0, index, x[0]),
        (x, 0, index, x[:1]),
        (x, 0, index, 1.0),
        (x, 0, index, None),
        (x, 0, index.short(), x),
        (x, 0, index[..., None], x),
        (x, 2, index, x),
        (x, False, index, x),
        (x, 0, index.to_sparse(), x),
    ):
        with pytest.raises((RuntimeError, TypeError, IndexError)) as theirs:
            getattr(torch, name)(*arguments, *more)
        with pytest.raises(theirs.type):
            getattr(ut, name)(*arguments, *more)


if torch.cuda.is_available():

    @pytest.mark.parametrize("bad", [-1, 3])
    def test_a_bad_index_on_cuda_fails_the_next_wait(bad):
        result = run_python(
            "import torch, upsweep.torch as ut\n"
            f"x, index = torch.zeros(3).cuda(), torch.tensor([{bad}]).cuda()\n"
            "ut.index_add(x, 0, index, x[:1]).cpu()"
        )
        assert result.returncode != 0 and f"is {bad}, but" in result.stderr

    def test_enable_passes_on_the_bad_index_of_an_earlier_call(enabled):
        x = torch.zeros(3, device="cuda")
        upsweep.scatter_elements(x, torch.tensor([3], device="cuda"), x[:1])
        torch.cuda.synchronize()
        with pytest.raises(IndexError, match="is 3, but"):
            x.cumsum(0)

    @pytest.mark.parametrize("a", [1, torch.tensor(1.0)])
    def test_cuda_graphs(a):
        x = torch.ones(5000, device="cuda")
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = ut.linear_scan(a, ut.cumsum(x, 0), 0)[1]
        x.fill_(2)
        graph.replay()
        assert y.item() == 5000 * 5001


def test_enable_says_why_it_cannot_use_a_device(enabled, monkeypatch):
    def refuse(*arguments, out):
        raise upsweep.UnsupportedError("CUDA needs NVRTC")

    monkeypatch.setattr("upsweep._native.TorchKernel.__call__", refuse)
    with pytest.warns(UserWarning, match="leaves cumsum to PyTorch: CUDA needs NVRTC"):
        assert torch.ones(3).cumsum(0).tolist() == [1, 2, 3]
    assert ut.usage() == {"cumsum": (0, 1)}


def test_what_upsweep_lacks_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="cumsum takes dense .* torch.complex64"):
        ut.cumsum(torch.ones(2, dtype=torch.complex64), 0)
    with pytest.raises(IndexError, match=r"offsets\[1\] is 5"):
        ut.cumsum(torch.ones(2), 0, offsets=torch.tensor([0, 5]))
    with pytest.raises(RuntimeError, match=r"a of shape \[3\] does not broadcast to \[2\]"):
        ut.linear_scan(torch.ones(3), torch.ones(2), 0)
    for bad in "0.5", torch.tensor(1j):
        with pytest.raises(TypeError, match="a must .* real number"):
            ut.linear_scan(bad, torch.ones(2), 0)
    with pytest.raises(IndexError, match="from 1 to 7, but must rise within 0 to 6"):
        ut.segment_reduce(torch.ones(6), "sum", offsets=torch.tensor([1, 7]))
    with pytest.raises(RuntimeError, match="must not be negative"):
        ut.segment_reduce(torch.ones(3), "sum", lengths=torch.tensor([2, -1, 2]), unsafe=True)
    for lengths in [1, 1], [4, -1], []:
        with pytest.raises(RuntimeError, match="must sum to"):
            ut.segment_reduce(torch.ones(3), "sum", lengths=torch.tensor(lengths).int())


def test_an_index_or_offsets_may_be_lazy(device):
    x = torch.ones(3, device=device)
    zeros = torch._efficientzerotensor(4, dtype=torch.int64, device=device)[1:]
    assert ut.index_add(x, 0, zeros, x).tolist() == [4, 1, 1]
    negated = torch.tensor([0, -2, -3], device=device)._neg_view()
    assert ut.cumsum(x, 0, offsets=negated).tolist() == [1, 2, 1]


def test_lazy_tensors_numpy_dims_and_out(device):
    x = torch.arange(3.0, device=device)
    assert ut.cumsum(x._neg_view(), 0).tolist() == [0, -1, -3]
    assert ut.cumsum(torch._efficientzerotensor(3, device=device)[1:], 0).tolist() == [0, 0]
    assert ut.cumsum(torch.empty(3, device="meta")[1:], 0).shape == (2,)
    assert ut.cumsum(x, np.int64(0)).tolist() == [0, 1, 3] and ut.sum(x, np.int64(-1)) == 3
    out = torch.empty(0, dtype=torch.float64, device=device)
    assert ut.cumsum(x, 0, out=out) is out and out.tolist() == [0, 1, 3]


WITH_OUT = {
    "cumsum": lambda x, index, **out: ut.cumsum(x, 0, **out),
    "logcumsumexp": lambda x, index, **out: ut.logcumsumexp(x, 1, **out),
    "mean": lambda x, index, **out: ut.mean(x.expand(2, 3, 3), 0, **out),
    "index_add": lambda x, index, **out: ut.index_add(x, 0, index[0], x, **out),
    "scatter_reduce": lambda x, index, **out: ut.scatter_reduce(x, 0, index, x, "amax", **out),
}


@pytest.mark.parametrize("name", WITH_OUT)
def test_out_may_lie_anywhere_and_is_marked_as_written(name, device):
    index = torch.tensor([[2, 0, 2]] * 3, device=device)
    places = {
        "apart": lambda memory: memory[9:18].view(3, 3),
        "transposed": lambda memory: memory[9:18].view(3, 3).T,
        "with gaps": lambda memory: memory[9:].view(3, 6)[:, ::2],
        "the input": lambda memory: memory[:9].view(3, 3),
        "its transpose": lambda memory: memory[:9].view(3, 3).T,
        "across it": lambda memory: memory[1:10].view(3, 3),
    }
    for place, view_of in places.items():
        memory = torch.arange(27.0, device=device) % 7
        x, out, expected = memory[:9].view(3, 3), view_of(memory), memory.clone()
        view_of(expected).copy_(WITH_OUT[name](x, index))
        version = out._version
        assert WITH_OUT[name](x, index, out=out) is out and out._version > version
        assert memory.equal(expected), place
    with torch.inference_mode():
        frozen = torch.empty(3, 3, device=device)
        assert WITH_OUT[name](x, index, out=frozen).equal(WITH_OUT[name](x, index))
    repeated = torch.empty(3, device=device).expand(3, 3)
    for given, bad in (x, frozen), (x, repeated), (x.clone().requires_grad_(), x.clone()):
        with pytest.raises(RuntimeError):
            WITH_OUT[name](given, index, out=bad)


def test_a_bad_index_or_offset_leaves_out_as_it_was():
    x, index = torch.arange(1600.0).view(40, 40), torch.zeros(40, 40, dtype=torch.int64)
    index[-1, -1] = 40
    before, other = x.clone(), torch.ones(40, 40)
    for out in x, other:
        with pytest.raises(RuntimeError, match="out of bounds"):
            ut.scatter_add(x, 1, index, x.T, out=out)
        with pytest.raises(IndexError):
            ut.cumsum(x, 0, offsets=torch.tensor([0, 20, 39, 38, 40]), out=out)
    assert x.equal(before) and other.eq(1).all()


def test_both_results_of_a_running_extremum_go_to_out(device):
    x = torch.tensor([1.0, 3, 2], device=device)
    out = torch.empty_like(x), torch.empty_like(x, dtype=torch.int64)
    values, indices = ut.cummax(x, 0, out=out)
    assert values is out[0] and values.tolist() == [1, 3, 3]
    assert indices is out[1] and indices.tolist() == [0, 1, 1]


def test_modes_see_the_operator_and_outlive_the_call(device):
    class Watcher(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, arguments=(), keywords=None):
            seen.append(function)
            return function(*arguments, **keywords or {})

    seen, x = [], torch.ones(3, device=device, requires_grad=True)
    with torch.device("meta"):
        y = ut.cumsum(x, 0)
        assert torch.empty(1).is_meta
        with Watcher():
            ut.cumsum(x, 0)
    assert torch.autograd.grad(y.sum(), x)[0].tolist() == [3, 2, 1]
    assert torch.ops.upsweep.cumsum.default in seen


def test_inference_mode_records_nothing_even_with_gradients_on(device):
    x = torch.ones(3, device=device, requires_grad=True)
    with torch.inference_mode(), torch.enable_grad():
        assert not ut.cumprod(x, 0).requires_grad


def test_a_scatter_without_self_can_be_traced(device):
    x = torch.tensor([[1.0, 5], [3, 2], [-1, -1]], device=device)
    index = torch.tensor([[2], [2], [1]], device=device).expand(3, 2)
    traced = torch.jit.trace(
        lambda v: ut.scatter_reduce(v, 0, index, v, "amax", include_self=False), x * 0
    )
    assert traced(x).tolist() == [[1, 5], [-1, -1], [3, 5]]


@pytest.mark.parametrize("huge", [2**70, 1e39])
def test_linear_scan_has_a_gradient_for_any_number_that_it_takes(huge, device):
    b = torch.ones(2, device=device, requires_grad=True)
    final = ut.linear_scan(0.5, b, 0, initial=huge)[1]
    assert torch.autograd.grad(final, b)[0].tolist() == [0.5, 1]
    assert torch.autograd.grad(ut.linear_scan(huge, b, 0)[1], b)[0][1] == 1


def test_linear_scan_is_the_loop_in_each_segment(device):
    b = torch.ones(5, 1, device=device)
    offsets = torch.tensor([0, 2, 2, 5], device=device)
    h, final = ut.linear_scan(
        0.5, b, 0, initial=torch.tensor([[4], [7], [0]]).to(b), offsets=offsets
    )
    assert h.flatten().tolist() == [3, 2.5, 1, 1.5, 1.75]
    assert final.flatten().tolist() == [2.5, 7, 1.75]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(0, 2), (1,), (1, 3), (300,), (300, 40)])
def test_linear_scan_takes_numbers_as_their_tensors(shape, dtype, device):
    b = torch.rand(shape, device=device).to(dtype)
    a, initial = torch.full_like(b, 0.9), b.new_full(shape[1:], -3.1)
    given, wanted = (
        ut.linear_scan(0.9, b, 0, initial=-3.1),
        ut.linear_scan(a, b, 0, initial=initial),
    )
    assert all(map(torch.equal, given, wanted))


@pytest.mark.parametrize("a", [0.999, torch.tensor(0.999)])
def test_linear_scan_does_not_round_a_scalar_to_16_bits(a, device):
    final = ut.linear_scan(a, torch.ones(1000, dtype=torch.bfloat16, device=device), 0)[1]
    assert final.dtype is torch.bfloat16 and final.item() == 632
    b = torch.ones(2, dtype=torch.float16, device=device)
    assert ut.linear_scan(b, b, 0, initial=-3)[0].tolist() == [-2, -1]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("shape", [(1,), (30, 3), (9000,), (300, 40)])
def test_linear_scan_of_a_number_is_that_of_float32_rounded_once(shape, dtype, device):
    b = torch.randn(shape, device=device).to(dtype).requires_grad_()
    for offsets in None, torch.tensor([0, 0, shape[0] // 3, shape[0]], device=device):
        got, wide = (
            ut.linear_scan(0.999, each, 0, initial=1001, offsets=offsets) for each in (b, b.float())
        )
        wanted = [each.to(dtype) for each in wide]
        assert all(map(torch.equal, got, wanted))
        gradients = (torch.autograd.grad(each, b, got)[0] for each in (got, wanted))
        assert torch.equal(*gradients)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("rows", [40, 700, 70_000])
@pytest.mark.parametrize("width", [1, 24])
def test_alpha_initial_and_include_self_at_the_size_of_each_kernel(width, rows, dtype, device):
    """The values are such that PyTorch's results in float64 are exact."""
    x = torch.full((rows // 3, width), 3, dtype=dtype, device=device)
    src = torch.tensor([-2, -1, 0.5, 1]).to(x)[torch.randint(4, (rows, width))]
    vector = torch.randint(len(x), (rows,), device=device)
    lengths = vector.bincount(minlength=len(x))

    def check(call):
        ours, theirs = call(ut, x, src), call(torch, x.double(), src.double()).to(dtype)
        torch.testing.assert_close(ours, theirs)

    check(lambda f, x, src: f.index_add(x, 0, vector, src, alpha=-0.25))
    for reduce in "sum", "prod", "mean", "amax", "amin":
        for index in vector[:, None].expand(src.shape), torch.randint_like(src.long(), len(x)):
            check(
                lambda f, x, src, r=reduce, i=index: f.scatter_reduce(
                    x, 0, i, src, r, include_self=False
                )
            )
        check(lambda f, x, src, r=reduce: f.segment_reduce(src, r, lengths=lengths, initial=0))


def test_linear_scan_compiles_once_for_a_number_that_follows_the_shape():
    mean = torch.compile(
        lambda v: ut.linear_scan(1 / v.shape[0], v, 0)[0][1], fullgraph=True, backend="eager"
    )
    for length in range(2, 14):
        assert mean(torch.ones(length)).item() == pytest.approx(1 + 1 / length)


@pytest.mark.parametrize("reduce", ["sum", "mean"])
def test_segment_reduce_compiles_once_for_any_initial(reduce):
    def call(library, initial):
        return library.segment_reduce(x, reduce, offsets=offsets, initial=initial)

    x, offsets = torch.rand(4, 2), torch.tensor([0, 0, 4])
    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    for initial in range(12):
        torch.testing.assert_close(compiled(ut, initial + 0.5), call(torch, initial + 0.5))


def test_rows_that_offsets_leave_out_have_no_gradient(device):
    x = torch.full((50,), 10.0, device=device, requires_grad=True)
    ut.segment_reduce(x, "prod", offsets=torch.tensor([1, 3], device=device)).sum().backward()
    assert x.grad.tolist() == [0, 10, 10] + [0] * 47


@pytest.mark.parametrize("width", [1, 3, 40])
@pytest.mark.parametrize("lengths", [[], [0, 0], [5, 3000, 0, 70], [2] * 3000])
def test_segments_may_leave_out_rows_at_both_ends(lengths, width, device):
    offsets = torch.tensor([9000, *lengths], device=device).cumsum(0)
    x = torch.randint(9, (20000, width), device=device).float()
    wanted = torch.cat((x[:1] * 0, x)).cumsum(0)[offsets].diff(dim=0)
    for layout in x, x.T.contiguous().T:
        assert torch.equal(ut.segment_reduce(layout, "sum", offsets=offsets), wanted)


@pytest.mark.parametrize("count", [1, 50, 2000, 5000])
def test_lengths_give_what_their_offsets_do(count, device):
    lengths = torch.randint(1, 5, (2 * count,), device=device, dtype=torch.int32)[::2]
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    x = torch.randn(int(offsets[-1]), 3, device=device)
    wanted = ut.segment_reduce(x, "sum", offsets=offsets)
    assert torch.equal(ut.segment_reduce(x, "sum", lengths=lengths), wanted)
    assert torch.equal(ut.segment_reduce(x, "sum", lengths=lengths[:-1], unsafe=True), wanted[:-1])


def test_autocast_gives_pytorchs_types(device):
    x = torch.ones(4, dtype=torch.bfloat16, device=device)
    with torch.autocast(device, torch.bfloat16):
        for name in ("cumsum", "cumprod", "logcumsumexp", "sum", "mean", "prod"):
            assert getattr(ut, name)(x, 0).dtype == getattr(torch, name)(x, 0).dtype, name
        assert ut.linear_scan(x.float(), x, 0)[0].dtype == torch.float32


def test_it_runs_on_pytorchs_threads_and_starts_none():
    result = run_python(
        """
import os, torch, upsweep.torch as ut
for threads in 1, 2:
    torch.set_num_threads(threads)
    x = torch.ones(1 << 22).cos()
    before = len(os.listdir("/proc/self/task"))
    ut.sum(ut.cumsum(x, 0))
    print(len(os.listdir("/proc/self/task")) - before)
"""
    )
    assert result.stdout.split() == ["0", "0"], result.stderr


def test_importing_upsweep_does_not_import_torch():
    assert run_python("import sys, upsweep; print('torch' in sys.modules)").stdout == "False\n"


def test_enable_reaches_methods_threads_and_backward_passes(device):
    table = torch.zeros(2, 1, dtype=torch.bfloat16, device=device, requires_grad=True)
    index = torch.zeros(1000, dtype=torch.long, device=device)
    with warnings.catch_warnings(action="error"), ut.enabled():
        # Summed step by step in bfloat16, each of these gradients would stop at 256.
        for picked in table[index], table.index_select(0, index), table.gather(0, index[:, None]):
            assert torch.autograd.grad(picked.sum(), table)[0][0] == 1000
        thread = threading.Thread(target=lambda: index.clone().cumsum_(0))
        thread.start()
        thread.join()
        torch.ones(2, dtype=torch.complex64, device=device).cumsum(0)
        usage = ut.usage()
    assert usage == {
        "cumsum": (1, 1),
        "index_add": (1, 0),
        "index_put": (1, 0),
        "scatter_add": (1, 0),
    }
    index.cumsum(0)
    assert ut.usage() == usage


def test_enable_gives_upsweeps_bits_and_disable_gives_pytorchs_back():
    x = torch.rand(100_000)
    theirs = x.cumsum(0)
    ut.enable()
    with ut.enabled():
        pass
    ours = x.cumsum(0)
    ut.disable()
    assert ours.equal(torch.from_numpy(upsweep.cumsum(x))) and not ours.equal(theirs)
    assert x.cumsum(0).equal(theirs)


def test_forms_in_place_keep_pytorchs_guards(enabled, device):
    x = torch.ones(3, device=device)
    loss = (torch.ones(3, device=device, requires_grad=True) * x).sum()
    x.cumsum_(0)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    index = torch.zeros(3, dtype=torch.long, device=device)
    with pytest.raises(RuntimeError, match="single memory location"):
        x.index_add_(0, index, x)
    with pytest.raises(RuntimeError, match="single memory location"):
        x[:1].expand(3).scatter_add_(0, index, x.clone())


@pytest.mark.parametrize("dims", [(0,), (1,), (1, 2), (0, 2), (0, 1, 2)])
def test_index_put_follows_numpys_rule_for_the_place_of_the_indices(dims, device):
    x = torch.zeros(3, 4, 5, device=device)
    indices = [torch.randint(-3, 3, (2, 6), device=device) if d in dims else None for d in range(3)]
    values = torch.randint_like(torch.ops.aten.index(x, indices), 9)
    expected = torch.ops.aten.index_put(x, indices, values, True)
    with ut.enabled():
        assert torch.ops.aten.index_put(x, indices, values, True).equal(expected)
        assert ut.usage() == {"index_put": (1, 0)}
