"""Times Python calls on 16 elements, beside NumPy's: ./dev exec python bench/python_calls.py

With the argument `cuda`, it gives the host's time for calls on PyTorch's CUDA tensors.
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


def main() -> None:
    x = np.ones(16, np.float32)
    arrays = {"x": x, "y": x.copy(), "state": np.zeros((), np.float32), "indices": np.arange(16)}
    names: dict[str, object] = {**arrays, "peer": np, "upsweep": upsweep}
    pause = "pass"
    if sys.argv[1:] == ["cuda"]:
        import torch

        names |= {name: torch.from_numpy(array).cuda() for name, array in arrays.items()}
        names["peer"] = torch
        pause = "peer.cuda.synchronize()"
    for call in CALLS:
        batches = timeit.repeat(call, pause, number=100, repeat=301, globals=names)
        print(f"{1e4 * np.median(batches):5.2f} us  {call}")


if __name__ == "__main__":
    main()
