"""The order of a run: the peers compile side by side, and are then timed one at a time."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .peer import core_count
from .worker import COMPILERS, Reply, Worker
from .workloads import Workload, save_inputs


def share_compile_caches(folder: Path) -> None:
    """Lets processes that start from now on use each other's compiled kernels."""
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder / "jax"))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    # PyTorch and CuPy have such caches already. PyTorch would also start a compiler process for
    # each core from each of ours.
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")


def compile_ahead(workers: list[Worker], workloads: list[Workload]) -> None:
    """Compiles every workload for each peer that compiles, in extra processes on all cores."""

    def work(peer: Worker, waiting: Iterator[Workload]) -> None:
        extra = Worker(peer.device, peer.name, peer.limit)
        try:
            while extra.alive and (workload := next(waiting, None)):
                extra.compile(workload)
        finally:
            extra.stop()

    start = time.perf_counter()
    with ThreadPoolExecutor(2 * core_count()) as pool:
        for peer in workers:
            waiting = iter(workloads)
            for _ in range(min(int(COMPILERS.get(peer.name, 0) * core_count()), len(workloads))):
                pool.submit(work, peer, waiting)
    print(f"The peers compiled for {time.perf_counter() - start:.0f} s.", flush=True)


def with_inputs(
    workloads: list[Workload], folder: Path, ahead: int
) -> Iterator[tuple[Workload, list[Path]]]:
    """Each workload with its inputs in files. The next `ahead` are made meanwhile."""
    with ThreadPoolExecutor(1 + ahead) as pool:
        made = {}
        for i, workload in enumerate(workloads):
            for j in range(i, min(i + 1 + ahead, len(workloads))):
                if j not in made:
                    made[j] = pool.submit(save_inputs, workloads[j], folder / str(j))
            if error := made[i].exception():
                print(f"{workload.name}: no inputs for the peers: {error}", flush=True)
                continue
            yield workload, made[i].result()
            for path in made[i].result():
                path.unlink()


def time_workload(workers: list[Worker], workload: Workload, paths: list[Path]) -> dict[str, Reply]:
    """All the peers upload at once. Then each is timed while the others sleep."""
    with ThreadPoolExecutor(max(len(workers), 1)) as pool:
        for worker in workers:
            pool.submit(worker.prepare, workload, paths)
    return {worker.name: worker.measure() for worker in workers}
