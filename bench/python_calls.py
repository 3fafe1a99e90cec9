"""Times Python calls on 16 elements, beside NumPy's: ./dev exec python bench/python_calls.py"""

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
    "np.cumsum(x, 0)",
    "np.prod(x, 0)",
]


def main() -> None:
    x = np.ones(16, np.float32)
    names = {"x": x, "y": x.copy(), "state": np.zeros((), np.float32), "indices": np.arange(16)}
    modules = {"np": np, "upsweep": upsweep}
    for call in CALLS:
        batches = timeit.repeat(call, number=1000, repeat=101, globals={**names, **modules})
        print(f"{1e3 * np.median(batches):5.2f} us  {call}")


if __name__ == "__main__":
    main()
