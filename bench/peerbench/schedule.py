"""The order of a run: peers compile and upload side by side, and are then timed one at a time.

Workloads go in batches. All peers load a whole batch at once, each with as many processes as its
compiler needs. Nothing else runs on the device while a call is timed.
"""

import math
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from .peer import core_count
from .worker import PEERS, Job, Reply, Worker
from .workloads import Workload, save_inputs

MOST_RESTARTS = 2


class Team:
    """The processes of one peer. The one that loads a workload is the one that is timed on it."""

    def __init__(self, device: str, name: str, limit: float, workload_count: int) -> None:
        self.device, self.name, self.limit = device, name, limit
        wanted = math.ceil(PEERS[device][name].core_share * core_count())
        self.size = max(1, min(wanted, workload_count))
        self.workers: list[Worker] = []
        self.restarts = 0
        self.holders: dict[str, Worker] = {}
        self.failures: dict[str, Reply] = {}

    def start(self) -> None:
        self.workers = self.workers or [Worker(self.device, self.name) for _ in range(self.size)]

    def living(self) -> list[Worker]:
        return [worker for worker in self.workers if worker.alive]

    def open(self) -> Reply:
        """The peer's version and its device's memory, or why it cannot run."""
        self.start()
        with ThreadPoolExecutor(len(self.workers)) as pool:
            replies = list(pool.map(Worker.open, self.workers))
        return next((reply for reply in replies if "error" not in reply), replies[0])

    def stop(self) -> None:
        for worker in self.workers:
            worker.stop()

    def load(self, jobs: list[Job]) -> None:
        """Shares the jobs among the processes, starting another if all of them have failed."""
        if not self.living() and self.restarts < MOST_RESTARTS:
            self.restarts += 1
            self.workers = [Worker(self.device, self.name)]
            self.open()
        waiting = iter(jobs)

        def work(worker: Worker) -> None:
            while worker.alive and (job := next(waiting, None)):
                self.holders[job.name] = worker
                if failure := worker.load(job, self.limit):
                    self.failures[job.name] = failure

        with ThreadPoolExecutor(len(self.workers)) as pool:
            list(pool.map(work, self.living()))

    def holder(self, job: Job) -> Worker | None:
        worker = self.holders.get(job.name)
        return worker if worker and worker.alive else None

    def measure(self, job: Job) -> Reply:
        if job.name not in self.failures and not self.holder(job):
            self.load([job])  # Its process failed on another workload.
        if job.name in self.failures:
            return self.failures[job.name]
        if worker := self.holder(job):
            return worker.measure(job, self.limit)
        return {"error": "was given up after it failed repeatedly"}


def open_teams(teams: list[Team]) -> list[Reply]:
    with ThreadPoolExecutor(max(len(teams), 1)) as pool:
        return list(pool.map(Team.open, teams))


def in_batches(workloads: list[Workload], most_bytes: float) -> list[list[Workload]]:
    """Runs of workloads whose inputs fit in `most_bytes`. A larger workload goes alone."""
    batches: list[list[Workload]] = []
    room = 0.0
    for workload in workloads:
        if not batches or workload.input_bytes > room:
            batches.append([])
            room = most_bytes
        batches[-1].append(workload)
        room -= workload.input_bytes
    return batches


def with_inputs(batches: list[list[Workload]], folder: Path, ahead: bool) -> Iterator[list[Job]]:
    """Each batch with its inputs in files. With `ahead`, the next batch's are made meanwhile."""
    with ThreadPoolExecutor(core_count()) as pool:

        def make(i: int) -> list[Future[list[Path]]]:
            batch = batches[i] if i < len(batches) else []
            return [pool.submit(save_inputs, w, folder / f"{i}-{k}") for k, w in enumerate(batch)]

        coming = None
        for i, batch in enumerate(batches):
            jobs = []
            for workload, paths in zip(batch, coming or make(i), strict=True):
                if error := paths.exception():
                    print(f"{workload.name}: no inputs for the peers: {error}", flush=True)
                else:
                    jobs.append(Job(workload, paths.result()))
            coming = make(i + 1) if ahead else None
            yield jobs
            for job in jobs:
                for path in job.paths:
                    path.unlink()


def time_batch(teams: list[Team], jobs: list[Job]) -> Iterator[tuple[str, dict[str, Reply]]]:
    """Gives each workload's name and times as soon as they are known."""
    with ThreadPoolExecutor(max(len(teams), 1)) as pool:
        list(pool.map(lambda team: team.load(jobs), teams))
    for job in jobs:
        yield job.name, {team.name: team.measure(job) for team in teams}
