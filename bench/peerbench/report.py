"""Results, as JSON, a table and a chart."""

import itertools
import json
import math
import statistics
from pathlib import Path
from typing import Any

Results = dict[str, Any]
Row = dict[str, Any]

OURS = "Upsweep"
BACKEND_NAMES = {"webgpu": "WebGPU", "cuda": "CUDA", "cpu": "CPU"}


def from_upsweep(*runs: list[dict[str, Any]]) -> Results:
    """Takes what `upsweep bench --json` saved for each back end. The first gives the floors."""
    rows: dict[str, Row] = {}
    columns = []
    for objects in runs:
        backend = objects[0]["backend"]
        column = f"{OURS} {BACKEND_NAMES.get(backend, backend)}" if len(runs) > 1 else OURS
        columns.append(column)
        for o in objects:
            name = o["name"] + (f" [{o['tuning']}]" if "tuning" in o else "")
            row = rows.setdefault(name, {"name": name, "floor_microseconds": None, "times": {}})
            row["floor_microseconds"] = row["floor_microseconds"] or o["floor_microseconds"]
            outcome = "error" if "error" in o else "microseconds"
            row["times"][column] = {outcome: o[outcome], "variant": o["variant"]}
    device = {key: runs[0][0][key] for key in ("backend", "device", "software")}
    return device | {"ours": columns, "peers": {}, "absent": {}, "workloads": list(rows.values())}


def load_json(path: Path) -> Results:
    """Opens what peers.py or `upsweep bench --json` saved."""
    saved = json.loads(path.read_bytes())
    if isinstance(saved, list) and saved and isinstance(saved[0], dict) and "backend" in saved[0]:
        return from_upsweep(saved)
    if not isinstance(saved, dict) or "workloads" not in saved or "peers" not in saved:
        raise ValueError("neither peers.py nor upsweep bench saved it")
    return {"ours": [OURS], "peer_clock": "wall"} | saved


def save_json(results: Results, stem: str) -> None:
    draft = Path(f"{stem}.json.part")
    draft.write_text(json.dumps(results, indent=1) + "\n")
    draft.replace(f"{stem}.json")


def times_of(row: Row) -> dict[str, float]:
    return {name: t["microseconds"] for name, t in row["times"].items() if t.get("microseconds")}


def speedup(row: Row, peer: str | None = None, ours: str = OURS) -> float | None:
    """How many times faster the column `ours` is than `peer`, or than the fastest peer."""
    times = times_of(row)
    peers = {name: time for name, time in times.items() if not name.startswith(OURS)}
    theirs = peers.get(peer) if peer else min(peers.values(), default=None)
    return theirs / times[ours] if ours in times and theirs else None


def figure(value: float | None) -> str:
    if not value:
        return ""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def progress_line(row: Row) -> str:
    cells = [
        f"{name} {figure(t.get('microseconds')) or t.get('error', '-')[:80]}"
        for name, t in row["times"].items()
    ]
    return f"{row['name']}: {'; '.join(cells)} (us)"


def summary(results: Results) -> str:
    lines = []
    for ours in results["ours"]:
        lines += [f"Speed-up of {ours}, as a geometric mean:", ""]
        lines += ["| over | workloads | speed-up | slower on | least |", "|---|--:|--:|--:|---|"]
        for peer in [None, *results["peers"]]:
            rows = results["workloads"]
            ratios = [(r, row["name"]) for row in rows if (r := speedup(row, peer, ours))]
            if ratios:
                mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
                least, name = min(ratios)
                lines.append(
                    f"| {peer or 'the fastest peer of each workload'} | {len(ratios)} | {mean:.2f}"
                    f" | {sum(r < 1 for r, _ in ratios)} | {least:.2f} ({name}) |"
                )
        lines.append("")
    if results["peers"] and results["backend"] == "webgpu" and results["peer_clock"] == "wall":
        lines += [
            "These peers were timed from Python and Upsweep on the GPU, which favours it.",
            "",
        ]
    return "\n".join(lines).rstrip()


def table(results: Results) -> str:
    ours = results["ours"]
    names = [*ours, *results["peers"]]
    versions = ", ".join(f"{name} {version}" for name, version in results["peers"].items())
    speedups = [name.replace(OURS, "speed-up") for name in ours]
    lines = [
        f"Microseconds on {results['device']}. Peers: {versions or 'none'}.",
        "The speed-up is the fastest peer's time over Upsweep's: below 1, Upsweep is slower.",
    ]
    if any(row.get("row_index") for row in results["workloads"]):
        lines.append("In a workload marked †, the libraries get one index for each row.")
    lines += ["", f"| workload | floor | {' | '.join(names + speedups)} |"]
    lines.append("|---" + "|--:" * (1 + len(names + speedups)) + "|")
    gaps: dict[tuple[str, str], list[str]] = {}
    for row in results["workloads"]:
        times = times_of(row)
        best = min(times.values(), default=None)
        cells = [row["name"] + " †" * row.get("row_index", 0), figure(row["floor_microseconds"])]
        for name in names:
            text = figure(times.get(name)) or "-"
            cells.append(f"**{text}**" if name in times and times[name] == best else text)
            if name not in times:
                why = next(iter(row["times"].get(name, {}).values()), "not run")
                gaps.setdefault((name, str(why)), []).append(row["name"])
        cells += [figure(speedup(row, ours=name)) for name in ours]
        lines.append(f"| {' | '.join(cells)} |")
    if gaps:
        lines += ["", "Without a time:", ""]
        lines += [f"- {name}: {why} ({', '.join(rows)})." for (name, why), rows in gaps.items()]
    return "\n".join(lines)


def markdown(results: Results) -> str:
    return f"{summary(results)}\n\n{table(results)}\n"


def update_page(results: Results, path: Path) -> None:
    """Replaces what stands between <!-- summary --> and <!-- /summary -->, and so for the table."""
    page = path.read_text("utf-8")
    for part, text in ("summary", summary(results)), ("table", table(results)):
        begin, end = f"<!-- {part} -->", f"<!-- /{part} -->"
        before, _, rest = page.partition(begin)
        if end not in rest:
            raise ValueError(f"it has no {begin} followed by {end}")
        page = f"{before}{begin}\n{text}\n\n{rest[rest.index(end) :]}"
    path.write_text(page, "utf-8")


def draw_chart(results: Results, path: Path) -> None:
    """One line for each workload, with each library's time as a multiple of the floor."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = [row for row in results["workloads"] if row["floor_microseconds"]]
    chart = Figure(figsize=(9, 1.6 + 0.21 * len(rows)), layout="constrained")
    axes = chart.subplots()
    # Colours that stay apart for colour-blind readers, each with its own marker too.
    ours = zip(results["ours"], itertools.cycle(["#d55e00", "#000000"]), itertools.cycle("o*"))
    colours = ["#0072b2", "#56b4e9", "#666666", "#009e73", "#cc79a7"]
    peers = zip(results["peers"], itertools.cycle(colours), itertools.cycle("sDx^v"))
    for name, colour, marker in [*ours, *peers]:
        lines = [i for i, row in enumerate(rows) if name in times_of(row)]
        ratios = [times_of(rows[i])[name] / rows[i]["floor_microseconds"] for i in lines]
        size, layer = (42, 4) if name in results["ours"] else (20, 3)
        axes.scatter(ratios, lines, s=size, c=colour, marker=marker, label=name, zorder=layer)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}×")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows], fontsize=8)
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(color="#e6e6e6", linewidth=0.6)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("time, as a multiple of a plain copy of the same bytes (less is better)")
    axes.set_title(results["device"], fontsize=10)
    chart.legend(loc="outside upper center", ncols=7, frameon=False, fontsize=8)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        chart.savefig(path, metadata={"Date": None, "Creator": None})
