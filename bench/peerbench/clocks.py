"""Timing a peer by the clock that `upsweep bench` uses for the same device."""

import statistics
import time
from typing import Any

from .peer import Peer, Run

# An idle GPU lowers its clocks, and takes this long to recover.
WARM_UP_SECONDS = 0.05


def seconds_each(peer: Peer, run: Run, repeats: int) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        result = run()
    peer.wait(result)
    return (time.perf_counter() - start) / repeats


class WallClock:
    """For the CPU, where a call has done its work when it returns."""

    device_bytes = 0

    def device_works(self) -> bool:
        return True

    def median_seconds(self, peer: Peer, run: Run) -> float:
        """Warms up, then times batches of about 10 ms. A slow peer gets fewer."""
        start = time.perf_counter()
        each = seconds_each(peer, run, 1)
        if each > 0.5:
            return each
        if each > 0.05:
            return statistics.median([each, *(seconds_each(peer, run, 1) for _ in range(2))])
        samples: list[float] = []
        while len(samples) < 5:
            warm = time.perf_counter() - start > WARM_UP_SECONDS
            each = seconds_each(peer, run, max(1, min(500, int(0.01 / each))))
            if warm:
                samples.append(each)
        return statistics.median(samples)


def seconds_by_run(durations: list[float], repeats: int) -> list[float]:
    """Sums the kernels of each of `repeats` equal runs. It is empty if records are missing."""
    per_run, extra = divmod(len(durations), repeats)
    if extra or not per_run:
        return []
    return [sum(durations[i : i + per_run]) for i in range(0, len(durations), per_run)]


class DeviceClock:
    """For a CUDA GPU: the time of a call's kernels, copies and fills, without launches or gaps.

    torch.profiler records all CUDA work of the process, so it also sees CuPy's and JAX's.
    """

    def __init__(self) -> None:
        import torch

        self.torch: Any = torch
        self.device_bytes = int(torch.cuda.mem_get_info()[1])
        # The profiler's first start takes seconds, which the peers can spend side by side.
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
            torch.cuda.synchronize()

    def device_works(self) -> bool:
        """After a fault in a kernel, CUDA refuses all further work of the process."""
        try:
            self.torch.cuda.synchronize()
        except RuntimeError:
            return False
        return True

    def profiled_runs(self, peer: Peer, run: Run, repeats: int) -> list[float]:
        profiler, on_gpu = self.torch.profiler, self.torch.autograd.DeviceType.CUDA
        # The profiler drops a kernel that seems to lie outside its window, since the GPU's clock
        # and the host's differ a little. That would flatter the peer.
        for margin in 0.001, 0.005, 0.025:
            with profiler.profile(activities=[profiler.ProfilerActivity.CUDA]) as profile:
                time.sleep(margin)
                seconds_each(peer, run, repeats)
                time.sleep(margin)
            spans = sorted(
                (event.start_ns(), event.duration_ns())
                for event in profile.profiler.kineto_results.events()
                if event.device_type() == on_gpu and not event.is_user_annotation()
            )
            if runs := seconds_by_run([length * 1e-9 for _, length in spans], repeats):
                return runs
        raise RuntimeError(f"the profiler recorded {len(spans)} kernels in {repeats} runs")

    def median_seconds(self, peer: Peer, run: Run) -> float:
        """Warms up, then gives the median of 11 runs. A slow peer gets fewer."""
        (first,) = self.profiled_runs(peer, run, 1)
        if first > 2 * WARM_UP_SECONDS:
            return first
        start = time.perf_counter()
        while time.perf_counter() - start < WARM_UP_SECONDS:
            seconds_each(peer, run, max(1, min(20, int(0.005 / first))))
        return statistics.median(self.profiled_runs(peer, run, 11 if first < 0.005 else 3))
