"""Libraries of Triton kernels for h = a * h + b. Each has one layout, and starts from zero."""

import importlib
import importlib.metadata
from typing import Any

from .peer import LeftOut, Run
from .pytorch import PyTorch
from .workloads import Array, Workload


class Recurrence(PyTorch):
    def __init__(self, distribution: str, module: str, time_axis: int) -> None:
        self.module: Any = importlib.import_module(module)
        super().__init__("cuda")
        self.version = importlib.metadata.version(distribution)
        self.time_axis = time_axis

    def operands(self, w: Workload, inputs: list[Array]) -> list[Any]:
        is_plain = w.op == "LinearScan" and not w.has_offsets and not w.flag("reverse")
        if not is_plain or len(w.shape) != 3 or w.axis != self.time_axis:
            raise LeftOut(f"has only a LinearScan along axis {self.time_axis} of three")
        state, a, b = inputs
        if state.any() or a.shape != b.shape:
            raise LeftOut("takes no initial state, and no broadcast coefficients")
        return [self.upload(a), self.upload(b)]


class AcceleratedScan(Recurrence):
    def __init__(self) -> None:
        super().__init__("accelerated-scan", "accelerated_scan.scalar", 2)

    def prepare(self, workload: Workload, inputs: list[Array]) -> list[Run]:
        a, b = self.operands(workload, inputs)
        return [lambda: self.module.scan(a, b)]


class FlashLinearAttention(Recurrence):
    def __init__(self) -> None:
        super().__init__("fla-core", "fla.ops.hgrn", 1)

    def prepare(self, workload: Workload, inputs: list[Array]) -> list[Run]:
        a, b = self.operands(workload, inputs)
        log_a = a.log()  # It takes this form, which is made outside the timing.
        return [
            lambda: self.module.chunk_hgrn(b, log_a)[0],
            lambda: self.module.fused_recurrent_hgrn(b, log_a)[0],
        ]
