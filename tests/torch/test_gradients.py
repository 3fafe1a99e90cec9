"""First and second gradients, and what compilers need of the operators."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck

import upsweep.torch as ut
from upsweep.torch import scatter as torch_scatter

OFFSETS = [0, 0, 3, 3, 4, 6, 6]
INDEX = [[0, 2], [0, 2], [0, 1], [3, 2], [3, 3], [0, 3]]


def on(x, values):
    return torch.tensor(values, device=x.device)


def first(results):
    return results[0] if isinstance(results, tuple) else results


def recurrence(x, y, offsets=None, **options):
    initial = y[0] if offsets is None else y
    offsets = None if offsets is None else on(x, offsets)
    return ut.linear_scan(x, y * y, 0, initial=initial, offsets=offsets, **options)


# Each is a function of two tensors of shape [6, 2].
CALLS = {
    "index_add": lambda x, y: ut.index_add(x, 0, on(x, INDEX)[:, 0], y, alpha=2),
    "index_add of columns": lambda x, y: ut.index_add(x, 1, on(x, [1, 1]), y),
    "scatter_add": lambda x, y: ut.scatter_add(x, 0, on(x, INDEX), y),
    "the operator index_add, scaling": lambda x, y: torch.ops.upsweep.index_add(
        x, 0, on(x, INDEX)[:, 0], y, -1.5
    ),
    "index_add of the last axis": lambda x, y: ut.index_add(x, -1, on(x, [1, 1]), y),
    "scatter_add by a negative dim": lambda x, y: ut.scatter_add(x, -2, on(x, INDEX), y),
    "sum": lambda x, y: ut.sum(x * y, 0),
    "sum of the last axis, and of all": lambda x, y: ut.sum(x, -1, True) * ut.sum(y),
    "mean of the last axis, and of all": lambda x, y: ut.mean(x, -1) * ut.mean(y),
    "prod of the last axis": lambda x, y: ut.prod(x * y, -1),
    "linear_scan of the last axis": lambda x, y: ut.linear_scan(x, y, -1),
    "mean": lambda x, y: ut.mean(x * y, (0, 1), keepdim=True),
    "prod": lambda x, y: ut.prod(x, 0) + ut.prod(y),
    "linear_scan": recurrence,
    "linear_scan in reverse": lambda x, y: recurrence(x, y, reverse=True),
    "linear_scan of segments": lambda x, y: recurrence(x, y, OFFSETS),
    "linear_scan of segments in reverse": lambda x, y: recurrence(x, y, OFFSETS, reverse=True),
    "linear_scan by channel": lambda x, y: ut.linear_scan(x[0], y, 0),
    "linear_scan of numbers": lambda x, y: ut.linear_scan(0.9, x * y, 1, initial=2),
    "linear_scan from a scalar": lambda x, y: ut.linear_scan(x, y, 0, initial=x[0, 0]),
    "linear_scan of segments from channels": lambda x, y: ut.linear_scan(
        x[:, :1], y, 0, initial=x[0], offsets=on(x, OFFSETS)
    ),
    "segment sum of lengths": lambda x, y: ut.segment_reduce(x * y, "sum", lengths=on(x, [2, 4])),
    "segment max of too few lengths": lambda x, y: ut.segment_reduce(
        x * y, "max", lengths=on(x, [2, 3]), unsafe=True
    ),
    "segment_min_csr": lambda x, y: torch_scatter.segment_min_csr(x * y, on(x, OFFSETS))[0],
}
for scan in ut.cumsum, ut.cumprod, ut.logcumsumexp, ut.cummax, ut.cummin:
    name = scan.__name__
    CALLS[name] = lambda x, y, f=scan: f(x + y, 0)
    CALLS[f"{name} of segments"] = lambda x, y, f=scan: f(x + y, 0, offsets=on(x, OFFSETS))
for name in ("sum", "prod", "mean", "amax", "amin"):
    CALLS[f"scatter {name}"] = lambda x, y, r=name: ut.scatter_reduce(x, 0, on(x, INDEX), y, r)
    CALLS[f"scatter {name} without self"] = lambda x, y, r=name: ut.scatter_reduce(
        x, 0, on(x, INDEX), y, r, include_self=False
    )
    CALLS[f"segment {name}"] = lambda x, y, r=name: ut.segment_reduce(
        x + y, r, offsets=on(x, OFFSETS), initial=0.5
    )
for name in ("softmax", "log_softmax", "logsumexp", "max"):
    CALLS[f"scatter_{name}"] = lambda x, y, r=name: first(
        getattr(torch_scatter, f"scatter_{r}")(x * y, on(x, INDEX), 0, dim_size=5)
    )
CALLS["scatter_max from out"] = lambda x, y: torch.ops.upsweep.extrema_from(
    x * y, 0, on(x, INDEX), x.detach().new_zeros(5, 2), "max"
)[0]
for name, index in ("std", [2, 0, 0, 2, 2, 0]), ("sample_std", [[0], [1], [0], [1], [3], [1]]):
    CALLS[f"the aggregation {name}"] = lambda x, y, r=name, i=index: torch.ops.upsweep.aggregate(
        x * y, -2, on(x, i), 4, r, None
    )
for name in ("add", "mean"):
    CALLS[f"the aggregation {name}"] = lambda x, y, r=name: torch.ops.upsweep.aggregate_linear(
        x * y, 0, on(x, INDEX)[:, 0], 5, r, None
    )
CALLS["the aggregation prod"] = lambda x, y: torch.ops.upsweep.aggregate(
    x + y, 0, on(x, INDEX), 5, "mul", None
)
for name in ("prod", "amax"):
    CALLS[f"segment {name} of some rows"] = lambda x, y, r=name: ut.segment_reduce(
        x + y, r, offsets=on(x, [1, 3, 5])
    )


def pair(device, dtype=torch.float64):
    return [torch.randn(6, 2, dtype=dtype, device=device, requires_grad=True) for _ in range(2)]


def holds(function, inputs):
    assert gradcheck(function, inputs) and gradgradcheck(function, inputs)
    # A backward pass that is being recorded takes another path.
    result = first(function(*inputs))
    plain, recorded = (
        torch.autograd.grad(result, inputs, result, retain_graph=True, create_graph=records)
        for records in (False, True)
    )
    torch.testing.assert_close(plain, recorded)


@pytest.mark.parametrize("name", CALLS)
def test_gradients(name, device):
    holds(CALLS[name], pair(device))


@pytest.mark.parametrize("name", [name for name in CALLS if "prod" in name])
@pytest.mark.parametrize("zeros", [[1], [0, 1], [0, 1, 2]])
def test_products_with_zeros(name, zeros, device):
    x, y = pair(device)
    x.data[zeros] = y.data[zeros] = 0
    holds(CALLS[name], (x, y))


def test_equal_maxima_share_a_gradient_but_a_running_one_goes_to_its_index(device):
    x = torch.tensor([2.0, 1, 2, 2], device=device, requires_grad=True)

    def gradient(y):
        return torch.autograd.grad(y.sum(), x)[0].tolist()

    assert gradient(ut.cummax(x, 0).values) == [2, 0, 1, 1]
    assert gradient(-ut.segment_reduce(x, "max", offsets=on(x, [0, 3, 4]))) == [-0.5, 0, -0.5, -1]
    own = x.new_full((2,), 2)
    assert gradient(ut.scatter_reduce(own, 0, on(x, [0, 0, 0, 1]), x, "amax") * 6) == [2, 0, 2, 3]
    # With two equal terms, an even share is also what central differences find.
    tied = torch.tensor([2.0, 1, 2], dtype=torch.float64, device=device, requires_grad=True)
    assert gradcheck(lambda x: ut.segment_reduce(x, "max", offsets=on(x, [0, 3])), tied)


def test_logcumsumexp_has_a_gradient_after_terms_of_zero(device):
    x = torch.tensor([-torch.inf, -torch.inf, 0, 0], device=device, requires_grad=True)
    ut.logcumsumexp(x, 0)[2:].sum().backward()
    torch.testing.assert_close(x.grad, on(x, [0, 0, 1.5, 0.5]))


@pytest.mark.parametrize("name", ["cumprod", "logcumsumexp", "linear_scan of segments"])
def test_batches_of_gradients(name, device):
    inputs = tuple(pair(device))
    batched, looped = (
        torch.autograd.functional.jacobian(CALLS[name], inputs, vectorize=each)
        for each in (True, False)
    )
    torch.testing.assert_close(batched, looped)


def test_forward_mode_is_refused_and_not_dropped(device):
    with torch.autograd.forward_ad.dual_level():
        x = torch.autograd.forward_ad.make_dual(*(each.detach() for each in pair(device)))
        with pytest.raises((RuntimeError, NotImplementedError), match="forward|jvp"):
            ut.cumsum(x, 0)


class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
    def __init__(self):
        self.calls = []

    def __torch_dispatch__(self, op, types, arguments, keywords=None):
        self.calls.append((op, arguments))
        return op(*arguments, **keywords or {})


def test_linear_scan_backward_is_one_scan_with_no_flipped_or_shifted_copy(device):
    x, y = pair(device)
    loss = ut.linear_scan(x, y, 0)[0].sum()
    with Recorder() as recorder:
        torch.autograd.grad(loss, (x, y))
    names = [op.overloadpacket.__name__ for op, _ in recorder.calls]
    assert names.count("linear_scan") == 1
    assert not {"flip", "roll", "cat", "clone", "copy_", "constant_pad_nd"} & {*names}


def test_opcheck(device):
    with Recorder() as recorder:
        for call in CALLS.values():
            x, y = pair(device)
            first(call(x.T.contiguous().T, y)).sum().backward()
    found = {
        op: arguments for op, arguments in reversed(recorder.calls) if op.namespace == "upsweep"
    }
    assert {op.overloadpacket.__name__ for op in found} == set(torch.ops.upsweep)
    for op, arguments in found.items():
        fresh = [
            each.detach().clone().requires_grad_(each.is_floating_point())
            if isinstance(each, torch.Tensor)
            else each
            for each in arguments
        ]
        torch.library.opcheck(op, fresh)


class Everything(torch.nn.Module):
    def __init__(self, names):
        super().__init__()
        self.calls = [CALLS[name] for name in names]

    def forward(self, x, y):
        return sum(first(call(x, y)).sin().sum() for call in self.calls)


def assert_same_with_gradients(ours, plain, inputs):
    got, expected = ours(*inputs), plain(*inputs)
    torch.testing.assert_close(got, expected)
    torch.testing.assert_close(
        torch.autograd.grad(got, inputs), torch.autograd.grad(expected, inputs)
    )


def test_every_call_is_traced_whole(device):
    model = Everything(CALLS)
    compiled = torch.compile(model, fullgraph=True, backend="aot_eager")
    assert_same_with_gradients(compiled, model, pair(device))


def test_inductor_and_export(device):
    model = Everything(["linear_scan of segments", "index_add", "cummax"])
    inputs = tuple(pair(device, torch.float32))
    assert_same_with_gradients(torch.compile(model, fullgraph=True), model, inputs)
    exported = torch.export.export(model, inputs)
    assert "upsweep.linear_scan" in exported.graph_module.code
    assert_same_with_gradients(exported.module(), model, inputs)
