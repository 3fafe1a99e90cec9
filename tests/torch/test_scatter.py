"""upsweep.torch.scatter, held to its definitions, and to torch_scatter if that is installed.

torch_scatter is built for few versions of PyTorch, so the environment does not have it.
"""

import importlib.util
import inspect
import math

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
