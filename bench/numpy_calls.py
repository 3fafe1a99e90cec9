"""Times upsweep.numpy beside NumPy, and prints our time as a multiple of NumPy's.

The calls are a grid of functions, types, shapes, views, axes, indices and segment lengths. The
least size takes all of the grid, and a larger one a random sample, so that all takes two minutes.
Run it under `taskset -c 0` too, for one thread.
"""

import argparse
import itertools
import math
import random
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import upsweep.numpy as unp

Array = np.ndarray[Any, Any]

LEAST_SIZE = 100_000
TYPES = ("float32", "float64", "float16", "int64", "int32", "int16", "uint8", "bool")
ALONG_AXES = ("cumsum", "cumprod", "sum", "prod", "mean", "min", "max", "argmax", "argmin")
THEIRS: dict[str, Callable[..., Any]] = {"add_at": np.add.at, "add_reduceat": np.add.reduceat}
# Each takes a part of an array that is twice as large.
SLICES: dict[str, Callable[[Array], Array]] = {
    "x[::2]": lambda x: np.repeat(x, 2, 0)[::2],
    "x[..., ::2]": lambda x: np.repeat(x, 2, -1)[..., ::2],
    "x[..., :n]": lambda x: np.repeat(x, 2, -1)[..., : x.shape[-1]],
}
VIEWS: dict[str, Callable[[Array], Array]] = {
    "x": np.asarray,
    "x.T": np.transpose,
    "x[::-1]": np.flipud,
    **SLICES,
}
rng = np.random.default_rng(0)


@dataclass
class Call:
    function: str
    label: str
    make_arguments: Callable[[], tuple[Any, ...]]


def values(size: int, dtype: str) -> Array:
    """Products of these floats stay in range, where both libraries are at their fastest."""
    if dtype.startswith("float"):
        return np.exp(rng.uniform(-1e-3, 1e-3, size)).astype(dtype)
    return rng.integers(2 if dtype == "bool" else 100, size=size).astype(dtype)


def shapes(size: int) -> Iterator[tuple[int, ...]]:
    yield (size,)
    for side in 3, 16, 100:
        yield from ((-(-size // side), side), (side, -(-size // side)))
    yield (math.isqrt(size) + 1,) * 2
    yield 40, size // 2000, 50


def calls_along_axes(pool: Array, size: int) -> Iterator[Call]:
    def arguments(shape: tuple[int, ...], view: str, axis: object) -> tuple[Any, ...]:
        return VIEWS[view](pool[: math.prod(shape)].reshape(shape)), axis

    for shape, view, name in itertools.product(shapes(size), VIEWS, ALONG_AXES):
        if len(shape) == 1 and view not in ("x", "x[::-1]", "x[::2]"):
            continue
        axes: list[object] = [None, *range(len(shape))] if len(shape) > 1 else [None]
        if len(shape) > 2 and not name.startswith(("cum", "arg")):
            axes += [(0, 1), (0, 2)]
        for axis in axes:
            yield Call(name, f"{shape} {view}, axis {axis}", partial(arguments, shape, view, axis))


def calls_with_keywords(pool: Array, size: int) -> Iterator[Call]:
    def arguments(shape: tuple[int, ...], axis: int, keyword: str) -> tuple[Any, ...]:
        x = pool[: math.prod(shape)].reshape(shape)
        if keyword == "out":
            return x, axis, None, x.sum(axis)
        return (x, axis, np.float64) if keyword == "dtype" else (x, axis, None, None, False, 1)

    for shape, axis, keyword in itertools.product(
        shapes(size), (0, -1), ("dtype", "out", "initial")
    ):
        if len(shape) == 2:
            yield Call(
                "sum",
                f"{shape} x, axis {axis}, {keyword}",
                partial(arguments, shape, axis, keyword),
            )


INDICES: dict[str, Callable[[int, int], Array]] = {
    "uniform": lambda bins, size: rng.integers(bins, size=size),
    "sorted": lambda bins, size: np.sort(rng.integers(bins, size=size)),
    "skewed": lambda bins, size: (bins * rng.random(size) ** 8).astype(np.int64),
    "int32": lambda bins, size: rng.integers(bins, size=size, dtype=np.int32),
}


def scatters(pool: Array, size: int) -> Iterator[Call]:
    x = pool[:size]

    def arguments(form: str, kind: str, bins: int) -> tuple[Any, ...]:
        index, data = INDICES[kind](bins, size), np.zeros(bins, x.dtype)
        if form == "rows of 8":
            return np.zeros((bins, 8), x.dtype), index[: size // 8], x.reshape(-1, 8)
        return {
            "counts": (index,),
            "weights": (index, x),
            "elements": (data, index, x),
            "a scalar": (data, index, x[0]),
        }[form]

    forms = [("bincount", "weights")]
    forms += [("add_at", form) for form in ("elements", "a scalar", "rows of 8")]
    forms += [("bincount", "counts")] if x.dtype == np.int64 else []
    counts = 2, 100, size // 100, size // 10, size // 3, size, 10 * size
    for (name, form), kind, bins in itertools.product(forms, INDICES, counts):
        if bins <= 1000 * LEAST_SIZE // (8 if form == "rows of 8" else 1):
            yield Call(name, f"{form}, {bins} bins, {kind}", partial(arguments, form, kind, bins))


def starts(mix: str, mean: int, rows: int) -> Array:
    if mix == "equal":
        return np.arange(0, rows, mean)
    count = max(rows // mean, 1)
    if mix == "random":
        return np.sort(np.append(0, 1 + rng.choice(rows - 1, count - 1, replace=False)))
    # Many of these are empty, and the first row is in none.
    return np.sort(np.append(1, 1 + (rows - 1) * rng.random(count - 1) ** 4)).astype(np.int64)


def segment_sums(pool: Array, size: int) -> Iterator[Call]:
    def arguments(shape: tuple[int, ...], axis: int, mix: str, mean: int) -> tuple[Any, ...]:
        return pool[:size].reshape(shape), starts(mix, mean, shape[axis]), axis

    layouts = ((size,), 0), ((size // 4, 4), 0), ((size // 100, 100), 0), ((100, size // 100), 1)
    means = 1, 2, 4, 10, 40, 100, 300, 1000, 3000, 25_000
    for (shape, axis), mix, mean in itertools.product(
        layouts, ("equal", "random", "skewed"), means
    ):
        if mean <= shape[axis]:
            label = f"{shape}, axis {axis}, {mix} lengths of {mean}"
            yield Call("add_reduceat", label, partial(arguments, shape, axis, mix, mean))


def seconds(function: Callable[..., Any], arguments: tuple[Any, ...], repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        function(*arguments)
    return (time.perf_counter() - start) / repeats


def warm_seconds(function: Callable[..., Any], arguments: tuple[Any, ...], repeats: int) -> float:
    """The first call would pay for the pages that the other library has given back."""
    function(*arguments)
    return seconds(function, arguments, repeats)


def deeper(depth: int, work: Callable[[], float]) -> float:
    """Calls `work` under more of the interpreter's C frames, which are of several sizes."""
    if depth == 0:
        return work()
    results = map(deeper, [depth // 3], [work])
    return (next, max, sum)[depth % 3](results)


def placed_at_random(work: Callable[[], float]) -> float:
    """Moves the stack by up to a page or so, and the buffers that `work` takes from the heap."""
    _spacer = bytearray(random.randrange(1024, 32768))
    return deeper(random.randrange(3 ** random.randrange(13)), work)


def measure(call: Call) -> tuple[float, float]:
    """The median ratio of rounds in which the two take turns, and NumPy's time.

    A call that is close or behind gets more rounds. One loop can be a third slower with another
    alignment of the stack, the heap or the arrays, so the rounds vary all three.
    """
    ours, arguments = getattr(unp, call.function), call.make_arguments()
    theirs = THEIRS.get(call.function) or getattr(np, call.function)
    seconds(ours, arguments, 1)
    repeats = math.ceil(100e-6 / seconds(theirs, arguments, 1))
    ratios: list[float] = []
    for rounds, good_enough in (1, 0.6), (4, 0.95), (16, 1.07), *[(20, 1.07)] * 5:
        clock = seconds if len(ratios) < 5 else warm_seconds
        for _ in range(rounds):
            own, reference = (
                placed_at_random(partial(clock, each, arguments, repeats))
                for each in (ours, theirs)
            )
            ratios.append(own / reference)
        if statistics.median(ratios) < good_enough:
            break
        if len(ratios) > 20:
            arguments = call.make_arguments()
    return statistics.median(ratios), reference


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000, 10_000_000])
    parser.add_argument("--types", nargs="+", default=TYPES)
    parser.add_argument("--match", default="", help="a regular expression for the calls to time")
    parser.add_argument("--share", type=float, help="of the grid, at every size")
    parser.add_argument("--worst", type=int, default=10, help="how many calls to list")
    options = parser.parse_args()

    results: list[tuple[float, str]] = []
    by_function: dict[str, list[float]] = defaultdict(list)
    for size, dtype in itertools.product(options.sizes, options.types):
        pool = values(size + size // 10, dtype)
        for family in calls_along_axes, calls_with_keywords, scatters, segment_sums:
            for call in family(pool, size):
                label = f"{call.function} {dtype} {size}: {call.label}"
                is_drawn = rng.random() < (options.share or (LEAST_SIZE / size) ** 1.4)
                if is_drawn and re.search(options.match, label):
                    ratio, reference = measure(call)
                    results.append((ratio, f"{reference * 1e6:9.0f}  {label}"))
                    by_function[call.function].append(ratio)

    by_function["all"] = [ratio for ratio, _ in results]
    print(f"{'':12} calls  geometric mean  worst  over 1.10")
    for name, ratios in by_function.items():
        mean, over = statistics.geometric_mean(ratios), sum(each > 1.1 for each in ratios)
        print(f"{name:12} {len(ratios):5} {mean:15.2f} {max(ratios):6.2f} {over:10}")
    print("\nratio  NumPy, µs  call")
    for ratio, line in sorted(results, reverse=True)[: options.worst]:
        print(f"{ratio:5.2f}  {line}")


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
