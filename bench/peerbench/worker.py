"""Each peer runs in a process of its own, so that a crash or a hang costs only one result."""

import gc
import multiprocessing
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import CuPy, Jax, NumPy
from .clocks import DeviceClock, WallClock
from .onnx_runtime import OnnxRuntime
from .peer import LeftOut, Peer, Run
from .pytorch import PyTorch, TorchCompile
from .workloads import Workload, generate

PEERS: dict[str, dict[str, Callable[[], Peer]]] = {
    "cpu": {"NumPy": NumPy, "PyTorch": lambda: PyTorch("cpu"), "ONNX Runtime": OnnxRuntime},
    "gpu": {
        "PyTorch": lambda: PyTorch("cuda"),
        "PyTorch deterministic": lambda: PyTorch("cuda", deterministic=True),
        "torch.compile": lambda: TorchCompile("cuda"),
        "CuPy": CuPy,
        "JAX": lambda: Jax("gpu"),
    },
}

# The peers that compile on their first call, and the share of the cores that each needs to do so.
COMPILERS = {"torch.compile": 3 / 4, "JAX": 1 / 4, "CuPy": 1 / 8}

# {"microseconds": ...}, {"left_out": why} or {"error": what}
Reply = dict[str, Any]

START_LIMIT = 120
MOST_RESTARTS = 3


def describe(error: Exception) -> Reply:
    if isinstance(error, LeftOut):
        return {"left_out": str(error)}
    return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:240]}"}


class Server:
    """The peer's side of a Worker."""

    def __init__(self, device: str, name: str) -> None:
        self.peer = PEERS[device][name]()
        self.device, self.name = device, name
        self.clock: DeviceClock | WallClock | None = None
        self.runs: list[Run] = []

    def start_clock(self) -> Reply:
        self.clock = DeviceClock() if self.device == "gpu" else WallClock()
        return {"version": self.peer.version}

    def compile(self, workload: Workload) -> Reply:
        inputs = [generate(spec, workload) for spec in workload.inputs]
        for run in self.peer.prepare(workload, inputs):
            self.peer.wait(run())
        return {}

    def prepare(self, workload: Workload, paths: list[Path]) -> Reply:
        self.runs = []
        gc.collect(1)
        inputs = [np.asarray(np.load(path, mmap_mode="c")) for path in paths]
        self.runs = self.peer.prepare(workload, inputs)
        # A first call compiles, tunes or touches new pages. Plain PyTorch on a GPU does none of
        # that in its kernels, and some of its calls take seconds.
        if self.device == "cpu" or self.name in COMPILERS:
            for run in self.runs:
                self.peer.wait(run())
        return {}

    def measure(self) -> Reply:
        assert self.clock
        times = [self.clock.median_seconds(self.peer, run) * 1e6 for run in self.runs]
        return {"microseconds": min(times)} | ({"each_call": times} if len(times) > 1 else {})


def serve(device: str, name: str, pipe: Connection) -> None:
    """Answers requests, each a method of Server and its arguments."""
    np.seterr(all="ignore")
    warnings.simplefilter("ignore", UserWarning)
    server = None
    while True:
        method, *arguments = pipe.recv()
        try:
            server = server or Server(device, name)
            reply = method(server, *arguments)
        except Exception as error:
            reply = describe(error)
        pipe.send(reply)


class Worker:
    def __init__(self, device: str, name: str, limit: float) -> None:
        self.device, self.name, self.limit = device, name, limit
        self.restarts = 0
        self.early_reply: Reply = {}
        self.start()

    def start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self.pipe, far_end = context.Pipe()
        arguments = (self.device, self.name, far_end)
        self.process = context.Process(target=serve, args=arguments, daemon=True)
        self.process.start()
        far_end.close()
        self.alive = True

    def stop(self) -> None:
        self.alive = False
        self.process.kill()
        self.process.join(10)

    def ask(self, request: tuple[Any, ...], limit: float) -> Reply:
        try:
            self.pipe.send(request)
            if self.pipe.poll(limit):
                return dict(self.pipe.recv())
            problem = f"gave no answer in {limit:g} s"
        except (EOFError, OSError):
            problem = "crashed"
        self.stop()
        return {"error": problem}

    def wait_until_ready(self) -> str:
        """The peer's version, or why it cannot run."""
        reply = self.ask((Server.start_clock,), START_LIMIT)
        if "version" not in reply:
            self.stop()
        return str(reply.get("version") or reply["error"])

    def compile(self, workload: Workload) -> None:
        """Leaves the workload's kernels in the peer's cache on disk. `prepare` reports failures."""
        self.ask((Server.compile, workload), START_LIMIT + self.limit)

    def prepare(self, workload: Workload, paths: list[Path]) -> None:
        """Has the peer load the workload, and get ready to be timed."""
        if not self.alive and self.restarts < MOST_RESTARTS:
            self.restarts += 1
            self.start()
            self.wait_until_ready()
        self.early_reply = {"error": "was given up after it failed repeatedly"}
        if self.alive:
            self.early_reply = self.ask((Server.prepare, workload, paths), self.limit)

    def measure(self) -> Reply:
        return self.early_reply or self.ask((Server.measure,), self.limit)
