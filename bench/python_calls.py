"""Times Python calls on 16 elements, beside NumPy's: ./dev exec python bench/python_calls.py

With the argument `cuda` or `cpu`, it gives the host's time for calls on PyTorch's tensors there,
through upsweep.torch too.
"""

import re
import statistics
import sys
import timeit
from typing import Any

import numpy as np

import upsweep

CALLS = [
    "upsweep.cumsum(x, 0)",
    "upsweep.cumsum(x, 0, out=y)",
    "upsweep.reduce_prod(x, [0])",
    "upsweep.scan(state, x)",
    "upsweep.linear_scan(state, x, x)",
    "upsweep.scatter_elements(x, indices, x, reduction='add')",
    "peer.cumsum(x, 0)",
    "peer.prod(x, 0)",
]
REDUCTIONS = "sum", "mean", "max"
SCATTERS = *REDUCTIONS, "mul", "std", "logsumexp", "softmax", "log_softmax"
# Each is timed through upsweep.torch and PyTorch, with and without a gradient to record for `t`.
TORCH_CALLS = [
    "cumsum(t, 0)",
    "cumprod(t, 0)",
    "logcumsumexp(t, 0)",
    "cummax(t, 0)",
    "sum(t, 0)",
    "mean(t, 0)",
    "prod(t, 0)",
    "index_add(t, 0, rows, t)",
    "scatter_add(t, 0, elements, t)",
    "scatter_reduce(t, 0, elements, t, 'amax')",
    "segment_reduce(t, 'sum', offsets=offsets)",
    "segment_reduce(t, 'sum', lengths=lengths)",
    "linear_scan(t, t, 0)",
    "linear_scan(0.9, t, 0)",
    "cumsum(t, 0, offsets=offsets)",
    "cummax(t, 0, offsets=offsets)",
    "linear_scan(t, t, 0, offsets=offsets)",
    "linear_scan(0.9, halves, 0)",
    "index_add(t, 1, rows, t)",
    "index_add(t, 0, rows, t, alpha=2)",
    "scatter_reduce(t, 0, elements, t, 'amax', include_self=False)",
    "scatter_reduce(t, 0, elements, t, 'mean', include_self=False)",
    "segment_reduce(t, 'sum', offsets=offsets, initial=1)",
    *(f"scatter.scatter_{name}(t, rows, 0, dim_size=4)" for name in SCATTERS),
    "scatter.scatter(t, rows, 0, dim_size=4, reduce='max')",
    *(f"scatter.segment_{name}_coo(t, rows, dim_size=4)" for name in REDUCTIONS),
    "scatter.segment_coo(t, rows, dim_size=4, reduce='mean')",
    *(f"scatter.segment_{name}_csr(t, offsets)" for name in REDUCTIONS),
    "scatter.segment_csr(t, offsets, reduce='max')",
    "scatter.gather_coo(t, rows)",
]
# These write to `z`, and so have no gradient.
CALLS_WITH_OUT = [
    "cumsum(t, 0, out=z)",
    "index_add(t, 0, rows, t, out=z)",
    *(f"scatter.scatter_{name}(t, rows, 0, out=z)" for name in ("sum", "mul", "max")),
]
# These take several operators or launches. The last two also wait for their result's shape.
COMPOSED_CALLS = [
    "cumsum(t, 0, dtype=peer.float64)",
    "cumsum(t.T, 0)",
    "segment_reduce(t, 'sum', offsets=lists, axis=1)",
    *(f"scatter.scatter_{name}(t, rows, 0, out=z)" for name in ("sum", "max", "mean", "std")),
    "scatter.scatter_sum(t, rows, 0)",
    "scatter.gather_csr(t[:2], offsets)",
]
NOT_IN_PYTORCH = re.compile(r"linear_scan|scatter\.|cum.*offsets")


def report(rows: dict[str, list[timeit.Timer]], batches: int = 5) -> None:
    """Medians over batches of 100 calls. They take turns, so that a busy moment slows all alike."""
    seconds: dict[timeit.Timer, list[float]] = {timer: [] for row in rows.values() for timer in row}
    for _ in range(21):
        for timer, own in seconds.items():
            own += timer.repeat(batches, 100)
    for call, row in rows.items():
        times = " ".join(f"{1e4 * statistics.median(seconds[timer]):6.2f}" for timer in row)
        print(f"{times:27} us  {call}")


def time_torch(device: str, arrays: dict[str, Any]) -> None:
    import torch

    import upsweep.torch.scatter

    rows = torch.arange(4, device=device)
    names: dict[str, object] = {
        **{name: torch.from_numpy(array).to(device) for name, array in arrays.items()},
        **{"peer": torch, "upsweep": upsweep, "front": upsweep.torch, "rows": rows},
        "elements": rows.repeat(4, 1),
        "offsets": rows[:3] * 2,
        "lengths": torch.ones_like(rows),
    }
    names["lists"] = (rows[:3] * 2).repeat(4, 1)
    pause = f"z = peer.ones(4, 4, device='{device}'); peer.{device}.synchronize()"
    report({call: [timeit.Timer(call, pause, globals=names)] for call in CALLS})
    leaf = torch.ones(4, 4, device=device, requires_grad=True)
    # As in a model, the one that needs a gradient is an earlier step's result.
    inputs = [{"t": t, "halves": t.bfloat16()} for t in (leaf.detach(), leaf * 1)]

    def timers(call: str, each_input: list[dict[str, Any]]) -> list[timeit.Timer]:
        return [
            timeit.Timer(f"{library}.{call}", pause, globals=names | given)
            for library in (("front",) if NOT_IN_PYTORCH.match(call) else ("front", "peer"))
            for given in each_input
        ]

    print("\nupsweep.torch, and with a gradient; PyTorch, and with a gradient")
    report({call: timers(call, inputs) for call in TORCH_CALLS})
    print("\nThe same, for calls of several steps")
    report({call: timers(call, inputs) for call in COMPOSED_CALLS}, batches=1)
    print("\nupsweep.torch; PyTorch")
    report({call: timers(call, inputs[:1]) for call in CALLS_WITH_OUT})


def main() -> None:
    x = np.ones(16, np.float32)
    arrays = {"x": x, "y": x.copy(), "state": np.zeros((), np.float32), "indices": np.arange(16)}
    if sys.argv[1:]:
        return time_torch(sys.argv[1], arrays)
    names: dict[str, object] = {**arrays, "peer": np, "upsweep": upsweep}
    report({call: [timeit.Timer(call, globals=names)] for call in CALLS})


if __name__ == "__main__":
    main()
