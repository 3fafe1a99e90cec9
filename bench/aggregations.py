"""Times torch_scatter's functions on large CUDA tensors: ./dev exec python bench/aggregations.py

Each figure is the median of five calls, in microseconds by CUDA's events.
"""

import statistics
from collections.abc import Callable
from functools import partial

import torch

import upsweep.torch.scatter as torch_scatter

FUNCTIONS = "scatter_sum", "scatter_max", "scatter_softmax", "scatter_logsumexp", "scatter_std"
# The shape of the source, and the number of groups.
LAYOUTS = [((2**20, 64), 100_000), ((2**20, 4), 100_000), ((2**24,), 2**20), ((2**24,), 16)]


def microseconds(call: Callable[[], object]) -> float:
    call()
    times: list[float] = []
    for _ in range(5):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        end.record()
        end.synchronize()
        times.append(1e3 * start.elapsed_time(end))
    return statistics.median(times)


def main() -> None:
    torch.manual_seed(0)
    for shape, groups in LAYOUTS:
        src = torch.randn(shape, device="cuda")
        index = torch.randint(groups, shape[:1], device="cuda")
        for name in FUNCTIONS:
            call = partial(getattr(torch_scatter, name), src, index, 0, dim_size=groups)
            print(f"{microseconds(call):7.0f} us  {name} of {list(shape)} into {groups}")


if __name__ == "__main__":
    main()
