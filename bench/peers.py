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
from pathlib import Path
from typing import Any

from peerbench import report, schedule
from peerbench.worker import PEERS
from peerbench.workloads import Workload, read_cases, to_workload, with_row_index

WORKLOADS = Path(__file__).with_name("workloads.json")
START = time.perf_counter()


def log(text: str) -> None:
    print(f"[{time.perf_counter() - START:5.1f} s] {text}", flush=True)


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


def time_upsweep(arguments: argparse.Namespace, backend: str, file: Path, folder: Path) -> Any:
    """What `upsweep bench --json` saves, or None if it ended before it could."""
    saved = folder / f"upsweep-{backend}.json"
    command = [arguments.upsweep, "bench", file, "--json", saved]
    command += ["--backend", backend, *shlex.split(arguments.upsweep_args)]
    command += [f"--filter={text}" for text in arguments.filter]
    try:
        # A failed workload is in the JSON, and is reported as one.
        subprocess.run(command, check=False)
    except OSError as error:
        sys.exit(f"peers.py: cannot run {arguments.upsweep}: {error.strerror}; see --upsweep")
    log(f"upsweep bench {'has timed' if saved.exists() else 'gave no results for'} {backend}")
    return json.loads(saved.read_bytes()) if saved.exists() else None


def time_backends(arguments: argparse.Namespace, file: Path, folder: Path) -> report.Results:
    runs = []
    for backend in arguments.backend:
        if run := time_upsweep(arguments, backend, file, folder):
            runs.append(run)
            report.save_json(report.from_upsweep(*runs), arguments.out)
    if not runs:
        sys.exit("peers.py: upsweep bench gave no results")
    clock = "device" if arguments.device == "gpu" else "wall"
    return report.from_upsweep(*runs) | {"peer_clock": clock}


def time_peers(
    teams: list[schedule.Team],
    workloads: list[Workload],
    folder: Path,
    results: report.Results,
    stem: str,
) -> None:
    device_bytes = 0
    for team, about in zip(teams, schedule.open_teams(teams), strict=True):
        text = about.get("version") or about["error"]
        results["peers" if team.living() else "absent"][team.name] = text
        device_bytes = about.get("device_bytes", device_bytes)
        log(f"{team.name}: {text}")
    report.save_json(results, stem)
    present = [team for team in teams if team.living()]
    rows = {row["name"]: row for row in results["workloads"]}
    by_name = {w.name: w for w in workloads if w.name in rows}
    # Five peers hold a batch at once, each with its outputs and its scratch. On the CPU, a batch is
    # one workload, and no core is free to make the next one's inputs.
    batches = schedule.in_batches(list(by_name.values()) if present else [], device_bytes / 20)
    for jobs in schedule.with_inputs(batches, folder, ahead=device_bytes > 0):
        for name, times in schedule.time_batch(present, jobs):
            rows[name]["times"] |= times
            log(report.progress_line(rows[name]))
            report.save_json(results, stem)


def measure(arguments: argparse.Namespace, folder: Path) -> report.Results:
    workloads, file = load_workloads(arguments.workloads, folder)
    wanted = [text.lower() for text in arguments.peer] or [""]
    teams = [
        schedule.Team(arguments.device, name, arguments.limit, len(workloads))
        for name in PEERS[arguments.device]
        if any(text in name.lower() for text in wanted)
    ]
    try:
        if arguments.device == "gpu":  # Their imports would disturb a timing on the CPU.
            for team in teams:
                team.start()
        results = time_backends(arguments, file, folder)
        row_scatters = {w.name for w in workloads if w.scatters_rows}
        for row in results["workloads"]:
            row["row_index"] = row["name"] in row_scatters
        time_peers(teams, workloads, folder, results, arguments.out)
    finally:
        for team in teams:
            team.stop()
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
    if not arguments.from_json and len(results["ours"]) < len(arguments.backend):
        sys.exit("peers.py: upsweep bench gave no results for one of the back ends")


if __name__ == "__main__":
    main()
