#!/usr/bin/env python3
"""Times Upsweep beside whichever other libraries are installed, on the same workloads.

Writes OUT.json as results come, then OUT.md and OUT.svg.
"""

import argparse
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peerbench import report
from peerbench.worker import PEERS, Worker
from peerbench.workloads import Workload, load_workloads, save_inputs


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="?", type=Path, help="a workload file, as for upsweep bench")
    add("--device", choices=list(PEERS), default="cpu")
    add("--out", default="peers", help="the outputs' path, without an extension")
    add("--upsweep", default="upsweep", help="the path of the command")
    add("--upsweep-args", default="", help="more flags, as in --upsweep-args='--features none'")
    add("--filter", action="append", default=[], help="only workloads whose name holds this")
    add("--peer", action="append", default=[], help="only the peers whose name holds this")
    add("--limit", type=float, default=45, help="seconds before a peer's step is given up")
    add("--from-json", type=Path, help="time nothing: draw the table and chart of saved results")
    arguments = parser.parse_args()
    if (arguments.workloads is None) == (arguments.from_json is None):
        parser.error("give either a workload file or --from-json")
    return arguments


def time_upsweep(arguments: argparse.Namespace, folder: Path) -> report.Results:
    saved = folder / "upsweep.json"
    backend = "webgpu" if arguments.device == "gpu" else "cpu"
    command = [arguments.upsweep, "bench", arguments.workloads, "--json", saved]
    command += ["--backend", backend, *shlex.split(arguments.upsweep_args)]
    command += [f"--filter={text}" for text in arguments.filter]
    try:
        # A failed workload is in the JSON, and is reported as one.
        subprocess.run(command, check=False)
    except OSError as error:
        sys.exit(f"peers.py: cannot run {arguments.upsweep}: {error.strerror}; see --upsweep")
    if not saved.exists():
        sys.exit("peers.py: upsweep bench gave no results")
    return report.from_upsweep(json.loads(saved.read_text()))


def with_inputs(
    workloads: list[Workload], folder: Path, ahead: bool
) -> Iterator[tuple[Workload, list[Path]]]:
    """Each workload with its inputs in files. With `ahead`, the next are made meanwhile."""
    with ThreadPoolExecutor(1) as pool:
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


def time_peers(arguments: argparse.Namespace, folder: Path, results: report.Results) -> None:
    rows = {row["name"]: row for row in results["workloads"]}
    workloads = [w for w in load_workloads(arguments.workloads) if w.name in rows]
    wanted = [text.lower() for text in arguments.peer] or [""]
    workers = [
        Worker(arguments.device, name, arguments.limit)
        for name in PEERS[arguments.device]
        if any(text in name.lower() for text in wanted)
    ]
    try:
        for worker in workers:
            about = worker.wait_until_ready()
            print(f"{worker.name}: {about}", flush=True)
            results["peers" if worker.alive else "absent"][worker.name] = about
        present = [worker for worker in workers if worker.alive]
        # Only a GPU's peers leave the cores free to make inputs.
        for workload, paths in with_inputs(workloads, folder, arguments.device == "gpu"):
            # All compile and upload at once. Then each is timed while the others sleep.
            with ThreadPoolExecutor(max(len(present), 1)) as pool:
                for worker in present:
                    pool.submit(worker.prepare, workload, paths)
            row = rows[workload.name]
            row["times"] |= {worker.name: worker.measure() for worker in present}
            print(report.progress_line(row), flush=True)
            report.save_json(results, arguments.out)
    finally:
        for worker in workers:
            worker.stop()


def main() -> None:
    arguments = parse_arguments()
    Path(arguments.out).parent.mkdir(parents=True, exist_ok=True)
    if arguments.from_json:
        results = json.loads(arguments.from_json.read_text())
    else:
        with tempfile.TemporaryDirectory() as folder:
            results = time_upsweep(arguments, Path(folder))
            report.save_json(results, arguments.out)
            time_peers(arguments, Path(folder), results)
        report.save_json(results, arguments.out)
    Path(f"{arguments.out}.md").write_text(report.markdown(results))
    print(report.summary(results))
    try:
        report.draw_chart(results, Path(f"{arguments.out}.svg"))
    except ImportError:
        print("There is no chart: install matplotlib, and use --from-json.", file=sys.stderr)


if __name__ == "__main__":
    main()
