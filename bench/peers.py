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
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from peerbench import report, schedule
from peerbench.worker import PEERS, Worker
from peerbench.workloads import Workload, read_cases, to_workload, with_row_index

WORKLOADS = Path(__file__).with_name("workloads.json")


def device_of(backend: str) -> str:
    return "cpu" if backend in ("cpu", "reference") else "gpu"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="?", type=Path, help="a workload file; by default bench/workloads.json")
    add("--device", choices=list(PEERS), help="where the peers run; by default, as --backend")
    add("--backend", action="append", help="Upsweep's back end; repeat it for more columns")
    add("--out", default="peers", help="the outputs' path, without an extension")
    add("--upsweep", default="upsweep", help="the path of the command")
    add("--upsweep-args", default="", help="more flags, as in --upsweep-args='--features none'")
    add("--filter", action="append", default=[], help="only workloads whose name holds this")
    add("--peer", action="append", default=[], help="only the peers whose name holds this")
    add("--limit", type=float, default=45, help="seconds before a peer's step is given up")
    add("--from-json", type=Path, help="time nothing: draw the table and chart of saved results")
    add("--page", type=Path, help="also put the summary, table and chart in this Markdown page")
    arguments = parser.parse_args()
    if arguments.workloads and arguments.from_json:
        parser.error("give a workload file or --from-json, not both")
    arguments.workloads = arguments.workloads or WORKLOADS
    backends = arguments.backend or ["webgpu" if arguments.device == "gpu" else "cpu"]
    arguments.backend = list(dict.fromkeys(backends))
    arguments.device = arguments.device or device_of(backends[0])
    for backend in backends:
        if device_of(backend) != arguments.device:
            parser.error(
                f"{backend} does not run on the {arguments.device.upper()}, as the rest do"
            )
    return arguments


def load_workloads(path: Path, folder: Path) -> tuple[list[Workload], Path]:
    """The workloads as every library gets them, and a file of the same for `upsweep bench`."""
    try:
        given = read_cases(path)
        cases = [with_row_index(case) for case in given]
    except OSError as error:
        sys.exit(f"peers.py: cannot read {path}: {error.strerror}")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        sys.exit(f"peers.py: {path} is no workload file ({type(error).__name__}: {error})")
    if cases != given:
        path = folder / "workloads.json"
        path.write_text(json.dumps({"cases": cases}))
    return [to_workload(case) for case in cases], path


def time_upsweep(arguments: argparse.Namespace, backend: str, file: Path, saved: Path) -> Any:
    command = [arguments.upsweep, "bench", file, "--json", saved]
    command += ["--backend", backend, *shlex.split(arguments.upsweep_args)]
    command += [f"--filter={text}" for text in arguments.filter]
    start = time.perf_counter()
    try:
        # A failed workload is in the JSON, and is reported as one.
        subprocess.run(command, check=False)
    except OSError as error:
        sys.exit(f"peers.py: cannot run {arguments.upsweep}: {error.strerror}; see --upsweep")
    if not saved.exists():
        sys.exit(f"peers.py: upsweep bench gave no results for {backend}")
    print(f"upsweep bench took {time.perf_counter() - start:.0f} s.", flush=True)
    return json.loads(saved.read_bytes())


def time_peers(
    arguments: argparse.Namespace, workloads: list[Workload], folder: Path, results: report.Results
) -> None:
    rows = {row["name"]: row for row in results["workloads"]}
    workloads = [w for w in workloads if w.name in rows]
    wanted = [text.lower() for text in arguments.peer] or [""]
    on_gpu = arguments.device == "gpu"
    schedule.share_compile_caches(folder)
    workers = [
        Worker(arguments.device, name, arguments.limit)
        for name in PEERS[arguments.device]
        if any(text in name.lower() for text in wanted)
    ]
    try:
        with ThreadPoolExecutor(max(len(workers), 1)) as pool:
            abouts = pool.map(Worker.wait_until_ready, workers)
            if on_gpu:
                schedule.compile_ahead(workers, workloads)
        for worker, about in zip(workers, abouts, strict=True):
            print(f"{worker.name}: {about}", flush=True)
            results["peers" if worker.alive else "absent"][worker.name] = about
        present = [worker for worker in workers if worker.alive]
        start = time.perf_counter()
        # Only a GPU's peers leave the cores free to make inputs.
        for workload, paths in schedule.with_inputs(workloads, folder, 3 if on_gpu else 0):
            row = rows[workload.name]
            row["row_index"] = workload.scatters_rows
            row["times"] |= schedule.time_workload(present, workload, paths)
            print(f"[{time.perf_counter() - start:.1f} s] {report.progress_line(row)}", flush=True)
            report.save_json(results, arguments.out)
    finally:
        for worker in workers:
            worker.stop()


def measure(arguments: argparse.Namespace, folder: Path) -> report.Results:
    workloads, file = load_workloads(arguments.workloads, folder)
    runs = [
        time_upsweep(arguments, backend, file, folder / f"upsweep-{i}.json")
        for i, backend in enumerate(arguments.backend)
    ]
    results = report.from_upsweep(*runs)
    results["peer_clock"] = "device" if arguments.device == "gpu" else "wall"
    report.save_json(results, arguments.out)
    time_peers(arguments, workloads, folder, results)
    report.save_json(results, arguments.out)
    return results


def main() -> None:
    arguments = parse_arguments()
    Path(arguments.out).parent.mkdir(parents=True, exist_ok=True)
    if arguments.from_json:
        try:
            results = report.load_json(arguments.from_json)
        except (OSError, ValueError) as error:
            sys.exit(f"peers.py: cannot read results from {arguments.from_json}: {error}")
    else:
        with tempfile.TemporaryDirectory() as folder:
            results = measure(arguments, Path(folder))
    Path(f"{arguments.out}.md").write_text(report.markdown(results), "utf-8")
    print(report.summary(results))
    charts = [Path(f"{arguments.out}.svg")]
    if arguments.page:
        try:
            report.update_page(results, arguments.page)
        except (OSError, ValueError) as error:
            sys.exit(f"peers.py: cannot update {arguments.page}: {error}")
        charts.append(arguments.page.with_suffix(".svg"))
    try:
        for chart in charts:
            report.draw_chart(results, chart)
    except ImportError:
        print("There is no chart: install matplotlib, and use --from-json.", file=sys.stderr)


if __name__ == "__main__":
    main()
