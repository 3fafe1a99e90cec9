"""upsweep.torch.scatter, held to its definitions, and to torch_scatter if that is installed.

torch_scatter is built for few versions of PyTorch, so the environment does not have it.
"""

import importlib.util
import inspect
import math
import re

import numpy as np
import pytest
import torch

from upsweep.torch import scatter as ours

SRC = [1.0, 5, 5, 2, -3]
INDEX = [0, 0, 0, 2, 2]
INDPTR = [0, 3, 3, 5]
SOFT = 1 / (2 + math.exp(-4)), 1 / (1 + math.exp(-5))
SOFTMAX = [SOFT[0] * math.exp(-4), SOFT[0], SOFT[0], SOFT[1], SOFT[1] * math.exp(-5)]
EXPECTED = {
    "sum": [11, 0, -1],
    "add": [11, 0, -1],
    "mul": [25, 1, -6],
    "mean": [11 / 3, 0, -0.5],
    "min": ([1, 0, -3], [0, 5, 4]),
    "max": ([5, 0, 2], [1, 5, 3]),
    "std": [4 / math.sqrt(3), 0, 5 / math.sqrt(2)],
    "logsumexp": [5 - math.log(SOFT[0]), 0, 2 - math.log(SOFT[1])],
    "softmax": SOFTMAX,
    "log_softmax": [math.log(each) for each in SOFTMAX],
}


@pytest.mark.parametrize("name", ours.__all__)
def test_values(name, device):
    src = torch.tensor(SRC, device=device)
    where = torch.tensor(INDPTR if "csr" in name else INDEX, device=device)
    if name.startswith("gather"):
        assert getattr(ours, name)(src[1:4], where).tolist() == [5, 5, 5, 2, 2]
        return
    words = [word for word in name.split("_")[1:] if word not in ("coo", "csr")]
    expected = EXPECTED["_".join(words) or "sum"]
    got = getattr(ours, name)(src, where)
    if isinstance(expected, tuple):
        assert got[1].tolist() == expected[1]
        got, expected = got[0], expected[0]
    assert got.tolist() == pytest.approx(expected, rel=1e-5, abs=1e-6)


def test_out_is_a_start_and_indptr_need_not_cover_the_source(device):
    src, index = torch.tensor(SRC, device=device), torch.tensor(INDEX, device=device)
    out = src.new_full((3,), 4)
    best, arg = ours.scatter_max(src, index, out=out)
    assert best is out and out.tolist() == [5, 4, 4] and arg.tolist() == [1, 5, 5]
    assert ours.segment_csr(src, index.new_tensor([1, 2, 4])).tolist() == [5, 7]


@pytest.mark.parametrize("name", ["scatter_sum", "scatter_mul", "scatter_mean"])
@pytest.mark.parametrize("index", [[1, 0, 1], [[1, 0], [0, 0], [1, 2]]])
def test_out_has_a_gradient_and_the_same_bits_without_one(name, index, device):
    def into(start, src):
        return getattr(ours, name)(src, torch.tensor(index, device=device), 0, out=start.clone())

    inputs = [torch.randn(n, 2, dtype=torch.float64, device=device) for n in (4, 3)]
    plain = into(*inputs)
    assert into(*[each.requires_grad_() for each in inputs]).equal(plain)
    assert torch.autograd.gradcheck(into, inputs)


@pytest.mark.parametrize(("name", "sign"), [("scatter_max", 1), ("scatter_min", -1)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
def test_only_a_better_element_replaces_an_infinite_out(name, sign, dtype, device):
    nan, worst, limit = torch.nan, -sign * torch.inf, sign * torch.finfo(dtype).min
    src = torch.tensor([nan, worst, limit, worst, limit, nan, limit, 1], dtype=dtype, device=device)
    src = src[:, None].requires_grad_()
    index = torch.tensor([0, 1, 2, 3, 3, 4, 4, 5], device=device)
    out = src.new_full((6, 1), worst)
    out[5] = nan
    best, arg = getattr(ours, name)(src, index, 0, out=out)
    assert best[:5, 0].tolist() == [worst, worst, limit, limit, limit] and best[5].isnan().all()
    assert arg[:, 0].tolist() == [8, 8, 2, 4, 6, 8]
    (gradient,) = torch.autograd.grad(best, src, torch.ones_like(best))
    assert gradient[:, 0].tolist() == [0, 0, 1, 0, 1, 0, 1, 0]
    again = src.new_full((6, 1), worst)
    again[5] = nan
    assert getattr(ours, name)(src.detach(), index, 0, out=again)[1].equal(arg)
    torch.testing.assert_close(again, best.detach(), rtol=0, atol=0, equal_nan=True)
    for shape in (6, 2), ():
        with pytest.raises(RuntimeError, match="may differ only in dimension 0"):
            getattr(ours, name)(src, index, 0, out=src.new_zeros(shape))
    with pytest.raises(RuntimeError, match="are on meta"):
        getattr(ours, name)(src.to("meta"), index, 0, out=again)


@pytest.mark.parametrize("name", ["scatter_max", "scatter_sum", "segment_sum_csr", "gather_coo"])
def test_out_may_be_each_row_of_one_tensor_in_turn(name, device):
    src = torch.tensor([1.0, 3, 2], device=device, requires_grad=True)
    index = torch.arange(4 if "csr" in name else 3, device=device)
    table = torch.zeros(2, 3, device=device)
    for row in table[0], table[1]:
        getattr(ours, name)(src, index, out=row)
    assert table.tolist() == [[1, 3, 2]] * 2
    assert torch.autograd.grad(table.sum(), src)[0].tolist() == [2, 2, 2]


def test_a_product_that_was_traced_without_a_gradient_has_one():
    def product(src):
        return ours.scatter_mul(src, torch.tensor([0, 0]), out=torch.full((1,), 2.0))

    src = torch.tensor([3.0, 4], requires_grad=True)
    result = torch.jit.trace(product, src.detach())(src)
    assert torch.autograd.grad(result, src)[0].tolist() == [8, 6]


def test_gather_csr_leaves_margins_alone_and_needs_a_row_for_each_segment(device):
    src, indptr = torch.tensor([7.0, 8], device=device), torch.tensor([1, 2, 4], device=device)
    assert ours.gather_csr(src, indptr).tolist() == [0, 7, 8, 8]
    assert ours.gather_csr(src, indptr, src.new_ones(5)).tolist() == [1, 7, 8, 8, 1]
    assert ours.gather_csr(src[:0], indptr, src.new_ones(2)).tolist() == [1, 1]
    lists = torch.stack([indptr.new_tensor([0, 3, 4]), indptr])
    assert ours.gather_csr(src.expand(2, 2), lists).tolist() == [[7, 7, 7, 8], [0, 7, 8, 8]]
    assert ours.gather_csr(src.bool(), indptr).dtype is torch.bool
    traced = torch.jit.trace(ours.gather_csr, (src, lists[0]))
    compiled = torch.compile(ours.gather_csr, backend="aot_eager", fullgraph=True)
    assert compiled(src, lists[0]).tolist() == [7, 7, 7, 8]
    assert traced(src, indptr).tolist() == compiled(src, indptr).tolist() == [0, 7, 8, 8]
    for rows in 1, 3:
        with pytest.raises(RuntimeError, match="indptr has 2 segments"):
            ours.gather_csr(src.new_ones(rows), indptr)


@pytest.mark.parametrize("name", [n for n in ours.__all__ if n.startswith("scatter")])
def test_any_integer_is_a_dim_size_and_bad_input_is_refused(name, device):
    src, index = torch.tensor(SRC, device=device), torch.tensor(INDEX, device=device)
    function = getattr(ours, name)
    for size in np.int64(4), index.max() + 2:
        torch.testing.assert_close(
            function(src, index, 0, dim_size=size), function(src, index, dim_size=4)
        )
    with pytest.raises(IndexError):
        function(src, index, 1, dim_size=4)
    with pytest.raises(RuntimeError):
        function(src, index[:3], dim_size=4)
    with pytest.raises(RuntimeError):
        function(src, index.float(), dim_size=4)


@pytest.mark.parametrize("name", [n for n in ours.__all__ if n.startswith("scatter")])
def test_a_trace_follows_a_dim_size_that_comes_from_a_shape(name, device):
    def function(src, index):
        return getattr(ours, name)(src, index, 0, dim_size=src.size(0))

    src, index = torch.rand(6, 2, device=device), torch.tensor([1, 0, 1, 5, 5, 3], device=device)
    traced = torch.jit.trace(function, (src[:3], index[:3]))
    torch.testing.assert_close(traced(src, index), function(src, index))


@pytest.mark.parametrize("name", [n for n in ours.__all__ if n.startswith("scatter")])
def test_an_int32_index_gives_what_an_int64_one_does(name, device):
    src = torch.tensor([[1.0, 2], [3, 4], [5, 0]], device=device)
    vector = torch.tensor([1, 0, 1], device=device)
    for index in vector, vector[:, None]:
        narrow, wide = (
            with_gradient(getattr(ours, name), src, each, 0, dim_size=2)
            for each in (index.int(), index)
        )
        torch.testing.assert_close(narrow, wide, rtol=0, atol=0)


@pytest.mark.parametrize("name", [n for n in ours.__all__ if n.startswith("scatter")])
def test_a_result_may_be_changed_in_place(name, device):
    src = torch.tensor(SRC, device=device, requires_grad=True)
    gradients = []
    for double in torch.Tensor.mul_, torch.mul:
        got = getattr(ours, name)(src, torch.tensor(INDEX, device=device))
        doubled = double(got[0] if isinstance(got, tuple) else got, 2)
        gradients += torch.autograd.grad(doubled[0], src)
    assert gradients[0].any() and torch.equal(*gradients)


def test_a_deviation_and_its_gradient_hold_at_any_scale(device):
    src = torch.tensor([0.1] * 7 + [1e-25, 3e-25, 1e20, 3e20, 5], device=device)
    index = torch.tensor([0] * 7 + [1, 1, 2, 2, 3], device=device)
    root = math.sqrt(2)
    result = ours.scatter_std(src.requires_grad_(), index)
    assert result.tolist() == pytest.approx([0, root * 1e-25, root * 1e20, 0], rel=1e-5, abs=0)
    gradient = torch.autograd.grad(result.sum(), src)[0].tolist()
    assert gradient == pytest.approx([0] * 7 + [-1 / root, 1 / root] * 2 + [0], rel=1e-5, abs=0)
    started = ours.scatter_std(src[:7], index[:7], out=src.new_zeros(1))
    assert not torch.autograd.grad(started, src)[0].any()


def with_gradient(function, src, *arguments, **keywords):
    src = src.detach().requires_grad_(src.is_floating_point())
    got = function(src, *arguments, **keywords)
    results = list(got) if isinstance(got, tuple) else [got]
    if src.requires_grad:
        weights = torch.arange(results[0].numel(), device=src.device) % 3 - 0.5
        results += torch.autograd.grad(results[0], src, weights.view_as(results[0]).to(src.dtype))
    return [each.detach().cpu() for each in results]


if torch.cuda.is_available():
    # The shape, the dimension, the number of groups, and whether the index is a vector.
    LAYOUTS = [
        ((7,), 0, 9, True),
        ((0, 3), 0, 2, True),
        ((40, 300, 3), 1, 50, False),
        ((300_000,), -1, 70_000, True),
        ((40_000, 12), 0, 5000, True),
        ((70_000, 64), 0, 9000, True),
    ]

    @pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.int16], ids=str)
    @pytest.mark.parametrize(
        "name", [n for n in ours.__all__ if re.match("scatter_|segment_m.*csr", n)]
    )
    def test_the_kernels_of_cuda_agree_with_the_composed_operators(name, dtype):
        if name.endswith(("softmax", "exp")) and not dtype.is_floating_point:
            dtype = torch.float16
        torch.manual_seed(0)
        for shape, dim, size, is_vector in LAYOUTS:
            # These have ties, and their sums and products are exact.
            src = torch.tensor([-1, 1, 2, -2 if "mul" in name else 5])[torch.randint(4, shape)]
            src = src.to(dtype)
            if dtype.is_floating_point and ("_min" in name or "_max" in name):
                src[torch.rand(shape) < 0.02] = torch.nan
            index = torch.randint(size, (shape[dim],) if is_vector else shape)
            arguments, keywords = [dim], {"dim_size": size}
            if "csr" in name:
                index = torch.randint(shape[0] + 1, (size,)).sort().values
                arguments, keywords = [], {}
            results = [
                with_gradient(getattr(ours, name), src.to(on), index.to(on), *arguments, **keywords)
                for on in ("cuda", "cpu")
            ]
            # Each device rounds a handful of times in float32 or wider, and then once to the type.
            # A gradient near 0 is the difference of two terms of up to 1.5.
            own = results[1][0].dtype
            relative = absolute = 0
            if own.is_floating_point:
                working = 16 * torch.finfo(torch.promote_types(own, torch.float32)).eps
                relative, absolute = working + torch.finfo(own).eps, 1.5 * working
            torch.testing.assert_close(*results, equal_nan=True, atol=absolute, rtol=relative)


if importlib.util.find_spec("torch_scatter"):
    import torch_scatter as theirs

    def drawn_calls(name, device):
        """It keeps to where torch_scatter reads no stale memory, and fails no assertion."""
        floats_only = name.endswith(("softmax", "exp", "std"))
        for dtype in [torch.float64] if floats_only else [torch.float64, torch.int32]:
            for dim, is_vector in (0, True), (1, True), (1, False), (2, False):
                src = torch.randint(-4, 5, (6, 7, 8), device=device).to(dtype)
                shape = src.shape[dim : dim + 1] if is_vector else src.shape[: dim + 1]
                index = torch.randint(5, shape, device=device)
                if name.startswith("scatter"):
                    yield (src, index, dim), {}
                    yield (src, index, dim - 3), {"dim_size": 9}
                    continue
                index = index.expand(src.shape[: dim + 1]).sort().values
                if "csr" in name:
                    first = torch.zeros_like(index[..., :1])
                    index = torch.cat((first, index[..., 1:], first + src.shape[dim]), -1)
                yield (src, index), {}

    @pytest.mark.parametrize("name", ours.__all__)
    def test_against_torch_scatter(name, device):
        signatures = [inspect.signature(getattr(each, name)).parameters for each in (ours, theirs)]
        defaults = [[(p.name, p.default) for p in each.values()] for each in signatures]
        assert defaults[0] == defaults[1]
        # Where `out` wins in one of these, torch_scatter gives an earlier segment's position.
        start = {"segment_min_coo": 9, "segment_max_coo": -9}.get(name, 1)
        for (src, *arguments), keywords in drawn_calls(name, device):
            outcomes = []
            for module in ours, theirs:
                x = src.clone().requires_grad_(src.is_floating_point())
                got = getattr(module, name)(x, *arguments, **keywords)
                results = list(got) if isinstance(got, tuple) else [got]
                # Its gradient is 0 for a factor of 0, and neither has one for a deviation of 0.
                if x.requires_grad and name not in ("scatter_mul", "scatter_std"):
                    results += torch.autograd.grad(results[0], x, results[0].detach().cos())
                if "out" in signatures[0]:
                    out = torch.full_like(results[0], start)
                    results.append(getattr(module, name)(src, *arguments, out=out))
                outcomes.append(results)
            torch.testing.assert_close(*outcomes)
