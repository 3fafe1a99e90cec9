"""What the three examples share: their arguments, and timing beside PyTorch."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable, Iterator

import torch


def arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--small", action="store_true", help="a size that takes a moment")
    torch.manual_seed(0)
    return parser.parse_args()


@contextlib.contextmanager
def deterministic() -> Iterator[None]:
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def report(label: str, step: Callable[[], object]) -> None:
    """Prints the median time of a step, by the wall clock, after two that warm up."""
    seconds = []
    for _ in range(9):
        start = time.perf_counter()
        step()
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    print(f"{label:24}{1e3 * statistics.median(seconds[2:]):10.2f} ms")
