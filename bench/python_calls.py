"""Times Python calls on 16 elements, beside NumPy's: ./dev exec python bench/python_calls.py

With the argument `cuda`, it gives the host's time for calls on PyTorch's CUDA tensors, through
upsweep.torch too.
"""

import sys
import timeit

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
TORCH_CALLS = [
    "front.cumsum(x, 0)",
    "front.sum(x, 0)",
    "front.index_add(x, 0, indices, x)",
    "front.scatter_add(x, 0, indices, x)",
    "front.cummax(x, 0)",
    "front.linear_scan(x, x, 0)",
    "front.cumsum(leaf, 0)",
    "front.index_add(x, 0, indices, leaf)",
    "peer.index_add(x, 0, indices, x)",
    "peer.cumsum(leaf, 0)",
]


def main() -> None:
    x = np.ones(16, np.float32)
    arrays = {"x": x, "y": x.copy(), "state": np.zeros((), np.float32), "indices": np.arange(16)}
    names: dict[str, object] = {**arrays, "peer": np, "upsweep": upsweep}
    pause, calls = "pass", CALLS
    if sys.argv[1:] == ["cuda"]:
        import torch

        from upsweep import torch as front

        names |= {name: torch.from_numpy(array).cuda() for name, array in arrays.items()}
        leaf = torch.ones(16, device="cuda", requires_grad=True)
        names |= {"peer": torch, "front": front, "leaf": leaf}
        pause, calls = "peer.cuda.synchronize()", CALLS + TORCH_CALLS
    for call in calls:
        batches = timeit.repeat(call, pause, number=100, repeat=301, globals=names)
        print(f"{1e4 * np.median(batches):5.2f} us  {call}")


if __name__ == "__main__":
    main()
