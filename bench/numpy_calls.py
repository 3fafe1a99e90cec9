"""Times upsweep.numpy beside NumPy, in turns, and prints our time as a multiple of NumPy's."""

import timeit
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import upsweep.numpy as unp

SIDES = (320, 1000, 4000)
Pair = tuple[Callable[..., Any], Callable[..., Any]]
rng = np.random.default_rng(0)


def calls(side: int, dtype: type) -> Iterator[tuple[str, Pair, tuple[Any, ...]]]:
    x: Any = rng.uniform(0.999, 1.001, (side, side)).astype(dtype)
    for name in "cumsum", "cumprod", "sum", "prod", "mean", "min", "max", "argmax", "argmin":
        for label, array in ("x", x), ("x.T", x.T):
            for axis in None, 0, 1:
                pair = getattr(unp, name), getattr(np, name)
                yield f"{name}({label}, {axis})", pair, (array, axis)
    flat = x.ravel()
    for bins in 100, flat.size // 10:
        index = rng.integers(bins, size=flat.size)
        label = "few" if bins == 100 else "many"
        yield f"bincount, {label} bins", (unp.bincount, np.bincount), (index,)
        yield f"bincount, {label} bins, weights", (unp.bincount, np.bincount), (index, flat)
        yield f"add_at, {label}", (unp.add_at, np.add.at), (np.zeros(bins, dtype), index, flat)
        starts = np.sort(rng.choice(flat.size, bins, replace=False))
        yield f"add_reduceat, {label}", (unp.add_reduceat, np.add.reduceat), (flat, starts)


def ratio(pair: Pair, arguments: tuple[Any, ...]) -> float:
    timers = [timeit.Timer(lambda f=f: f(*arguments)) for f in pair]  # type: ignore[misc]
    number = max(1, int(2e-3 / timers[0].timeit(1)))
    ours, theirs = np.median([[timer.timeit(number) for timer in timers] for _ in range(5)], 0)
    return float(ours / theirs)


def main() -> None:
    columns = [(side, dtype) for dtype in (np.float32, np.float64) for side in SIDES]
    rows: dict[str, list[float]] = {}
    for side, dtype in columns:
        for label, pair, arguments in calls(side, dtype):
            rows.setdefault(label, []).append(ratio(pair, arguments))
    print(f"{'':32}", *(f"{dtype.__name__} {side}²".rjust(14) for side, dtype in columns))
    for label, ratios in rows.items():
        print(f"{label:32}", *(f"{each:14.2f}" for each in ratios))
    everything = np.array([*rows.values()])
    print(f"geometric mean {np.exp(np.log(everything).mean()):.2f}, worst {everything.max():.2f}")


if __name__ == "__main__":
    main()
