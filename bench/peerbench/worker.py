"""Peers run in processes of their own, so that a crash or a hang costs only one result."""

import contextlib
import importlib
import multiprocessing
import os
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import CuPy, Jax, NumPy
from .clocks import DeviceClock, WallClock
from .onnx_runtime import OnnxRuntime
from .peer import LeftOut, Peer, Run
from .pytorch import PyTorch, TorchCompile
from .recurrences import AcceleratedScan, FlashLinearAttention
from .workloads import Workload, load_inputs


@dataclass(frozen=True)
class Library:
    make: Callable[[], Peer]
    # Imported while Upsweep is timed, since that takes seconds and does not touch the GPU.
    modules: tuple[str, ...] = ()
    # Above 0 for a library that compiles on a first call: it gets a process on this share of cores.
    core_share: float = 0


PEERS: dict[str, dict[str, Library]] = {
    "cpu": {
        "NumPy": Library(NumPy),
        "PyTorch": Library(lambda: PyTorch("cpu")),
        "ONNX Runtime": Library(OnnxRuntime),
    },
    "gpu": {
        "PyTorch": Library(lambda: PyTorch("cuda"), ("torch",)),
        "PyTorch deterministic": Library(
            lambda: PyTorch("cuda", deterministic=True), ("torch", "torch._inductor.config")
        ),
        "torch.compile": Library(
            lambda: TorchCompile("cuda"), ("torch", "torch._inductor.compile_fx"), 10 / 16
        ),
        "CuPy": Library(CuPy, ("torch", "cupy"), 2 / 16),
        "JAX": Library(lambda: Jax("gpu"), ("torch", "jax"), 3 / 16),
        "accelerated-scan": Library(AcceleratedScan, ("accelerated_scan.scalar",), 1 / 16),
        "fla-core": Library(FlashLinearAttention, ("fla.ops.hgrn",), 1 / 16),
    },
}

# {"microseconds": ...}, {"left_out": why} or {"error": what}
Reply = dict[str, Any]

START_LIMIT = 120


@dataclass(frozen=True)
class Job:
    """A workload, and the files that hold its inputs."""

    workload: Workload
    paths: list[Path]

    @property
    def name(self) -> str:
        return self.workload.name


def describe(error: Exception) -> Reply:
    if isinstance(error, LeftOut):
        return {"left_out": str(error)}
    return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:240]}"}


class Server:
    """The peer's side of a Worker."""

    def __init__(self, device: str, name: str) -> None:
        self.library = PEERS[device][name]
        self.peer = self.library.make()
        self.clock = DeviceClock() if device == "gpu" else WallClock()
        # A first call compiles, tunes or touches new pages. Plain PyTorch on a GPU does none of
        # that in its kernels, and some of its calls take seconds.
        self.needs_first_call = device == "cpu" or self.library.core_share > 0
        self.loaded: dict[str, list[Run]] = {}

    def about(self) -> Reply:
        return {"version": self.peer.version, "device_bytes": self.clock.device_bytes}

    def load(self, job: Job) -> Reply:
        self.peer.free_cached_memory()
        inputs = load_inputs(job.workload, job.paths)
        runs = self.peer.prepare(job.workload, inputs)
        for run in runs if self.needs_first_call else []:
            self.peer.wait(run())
        self.loaded[job.name] = runs
        return {}

    def measure(self, name: str) -> Reply:
        times = [self.clock.median_seconds(self.peer, run) * 1e6 for run in self.loaded.pop(name)]
        return {"microseconds": min(times)} | ({"each_call": times} if len(times) > 1 else {})


def serve(device: str, name: str, pipe: Connection) -> None:
    """Answers requests, each a method of Server and its arguments."""
    np.seterr(all="ignore")
    warnings.simplefilter("ignore", UserWarning)
    # By default JAX takes most of the GPU's memory, and PyTorch starts a compiler on every core.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
    with contextlib.suppress(Exception):  # The first request meets the same error, and reports it.
        for module in PEERS[device][name].modules:
            importlib.import_module(module)
    server = None
    while True:
        method, *arguments = pipe.recv()
        try:
            server = server or Server(device, name)
            reply = method(server, *arguments)
        except Exception as error:
            reply = describe(error) | {"fatal": not (server and server.clock.device_works())}
        pipe.send(reply)


class Worker:
    """One process of a peer."""

    def __init__(self, device: str, name: str) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        self.process = context.Process(target=serve, args=(device, name, far_end), daemon=True)
        self.process.start()
        far_end.close()
        self.alive = True

    def stop(self) -> None:
        self.alive = False
        self.process.kill()

    def ask(self, request: tuple[Any, ...], limit: float) -> Reply:
        reply: Reply = {"error": f"gave no answer in {limit:g} s", "fatal": True}
        try:
            self.pipe.send(request)
            if self.pipe.poll(limit):
                reply = self.pipe.recv()
        except (EOFError, OSError):
            reply["error"] = "crashed"
        if reply.pop("fatal", False):
            self.stop()
            self.process.join(10)  # Its kernels must be gone before another peer is timed.
        return reply

    def open(self) -> Reply:
        return self.ask((Server.about,), START_LIMIT)

    def load(self, job: Job, limit: float) -> Reply:
        """Uploads the inputs and compiles the calls. The reply is empty unless that fails."""
        return self.ask((Server.load, job), limit)

    def measure(self, job: Job, limit: float) -> Reply:
        return self.ask((Server.measure, job.name), limit)
