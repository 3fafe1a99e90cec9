"""Each peer runs in a process of its own, so that a crash or a hang costs only one result."""

import gc
import multiprocessing
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import CuPy, Jax, NumPy
from .onnx_runtime import OnnxRuntime, OnnxRuntimeWebGpu
from .peer import LeftOut, Peer, median_seconds, seconds_each
from .pytorch import PyTorch
from .workloads import Workload

PEERS: dict[str, dict[str, Callable[[], Peer]]] = {
    "cpu": {"NumPy": NumPy, "PyTorch": lambda: PyTorch("cpu"), "ONNX Runtime": OnnxRuntime},
    "gpu": {
        "PyTorch": lambda: PyTorch("cuda"),
        "PyTorch deterministic": lambda: PyTorch("cuda", deterministic=True),
        "CuPy": CuPy,
        "JAX": lambda: Jax("gpu"),
        "ONNX Runtime WebGPU": OnnxRuntimeWebGpu,
    },
}

# {"microseconds": ...}, {"left_out": why} or {"error": what}
Reply = dict[str, Any]

START_LIMIT = 120
MOST_RESTARTS = 3


def describe(error: Exception) -> Reply:
    if isinstance(error, LeftOut):
        return {"left_out": str(error)}
    return {"error": f"{type(error).__name__}: {' '.join(str(error).split())[:240]}"}


def serve_one(peer: Peer, pipe: Connection, workload: Workload, paths: list[Path]) -> Reply:
    run = peer.prepare(workload, [np.asarray(np.load(path, mmap_mode="c")) for path in paths])
    seconds_each(peer, run, 1)
    pipe.send({})
    pipe.recv()
    return {"microseconds": median_seconds(peer, run) * 1e6}


def serve(device: str, name: str, pipe: Connection) -> None:
    try:
        peer = PEERS[device][name]()
    except Exception as error:
        pipe.send(describe(error))
        return
    pipe.send({"version": peer.version})
    np.seterr(all="ignore")
    while True:
        request = pipe.recv()
        try:
            reply = serve_one(peer, pipe, *request)
        except Exception as error:
            reply = describe(error)
        gc.collect(1)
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

    def ask(self, request: object, limit: float) -> Reply:
        try:
            if request is not None:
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
        reply = self.ask(None, START_LIMIT)
        if "version" not in reply:
            self.stop()
        return str(reply.get("version") or reply["error"])

    def prepare(self, workload: Workload, paths: list[Path]) -> None:
        """Has the peer load, compile and run the workload once."""
        if not self.alive and self.restarts < MOST_RESTARTS:
            self.restarts += 1
            self.start()
            self.wait_until_ready()
        self.early_reply = {"error": "was given up after it failed repeatedly"}
        if self.alive:
            self.early_reply = self.ask((workload, paths), self.limit)

    def measure(self) -> Reply:
        return self.early_reply or self.ask("time", self.limit)
