"""A minGRU layer over packed sequences of many lengths, forward and backward."""

from collections.abc import Callable

import torch
from harness import arguments, deterministic, report
from torch import Tensor

import upsweep.torch

options = arguments(__doc__)
sequences, longest, width = (6, 100, 8) if options.small else (32, 2048, 256)
with torch.device(options.device):
    lengths = torch.randint(1, longest + 1, (sequences,))
    offsets = torch.nn.functional.pad(lengths.cumsum(0), (1, 0))
    tokens = torch.randn(int(offsets[-1]), width)
    projection = torch.nn.Linear(width, 2 * width)
    rows = (torch.arange(longest) < lengths[:, None]).flatten().nonzero()[:, 0]


def with_upsweep(gate: Tensor, candidate: Tensor) -> Tensor:
    """h[t] = (1 - z[t]) h[t-1] + z[t] candidate[t], where z is the sigmoid of the gate."""
    z = gate.sigmoid()
    states: Tensor = upsweep.torch.linear_scan(1 - z, z * candidate, 0, offsets=offsets)[0]
    return states


def with_pytorch(gate: Tensor, candidate: Tensor) -> Tensor:
    """PyTorch has no such scan. The usual way is to pad the sequences, and work in logarithms."""

    def padded(x: Tensor) -> Tensor:
        whole = x.new_zeros(sequences * longest, width).index_copy(0, rows, x)
        return whole.view(sequences, longest, width)

    log_decay = padded(torch.nn.functional.logsigmoid(-gate)).cumsum(1)
    log_input = padded(torch.nn.functional.logsigmoid(gate) + candidate.log())
    log_states = log_decay + (log_input - log_decay).logcumsumexp(1)
    return log_states.flatten(0, 1).index_select(0, rows).exp()


def gradient(recurrence: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    gate, candidate = projection(tokens).chunk(2, 1)
    loss = recurrence(gate, torch.nn.functional.softplus(candidate)).square().mean()
    return torch.autograd.grad(loss, projection.weight)[0]


report("PyTorch", lambda: gradient(with_pytorch))
with deterministic():
    report("deterministic PyTorch", lambda: gradient(with_pytorch))
report("Upsweep", lambda: gradient(with_upsweep))

exact = gradient(lambda gate, candidate: with_pytorch(gate.double(), candidate.double()))
for name, recurrence in ("PyTorch", with_pytorch), ("Upsweep", with_upsweep):
    error = (gradient(recurrence) - exact).norm() / exact.norm()
    print(f"{name}'s gradient is off by {error:.0e}")
print("repeats:", gradient(with_upsweep).equal(gradient(with_upsweep)))
