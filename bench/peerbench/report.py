"""Results, as JSON, a table and a chart."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

Results = dict[str, Any]
Row = dict[str, Any]

OURS = "Upsweep"


def from_upsweep(objects: list[dict[str, Any]]) -> Results:
    rows = [
        {
            "name": o["name"],
            "floor_microseconds": o["floor_microseconds"],
            "variant": o["variant"],
            "times": {OURS: {k: o[k] for k in ["error" if "error" in o else "microseconds"]}},
        }
        for o in objects
    ]
    device = {key: objects[0][key] for key in ("backend", "device", "software")}
    return device | {"peers": {}, "absent": {}, "workloads": rows}


def save_json(results: Results, stem: str) -> None:
    draft = Path(f"{stem}.json.part")
    draft.write_text(json.dumps(results, indent=1) + "\n")
    draft.replace(f"{stem}.json")


def times_of(row: Row) -> dict[str, float]:
    return {name: t["microseconds"] for name, t in row["times"].items() if t.get("microseconds")}


def speedup(row: Row, peer: str | None = None) -> float | None:
    """How many times faster Upsweep is than `peer`, or than the fastest peer."""
    times = times_of(row)
    ours = times.pop(OURS, None)
    theirs = times.get(peer) if peer else min(times.values(), default=None)
    return theirs / ours if ours and theirs else None


def figure(value: float | None) -> str:
    if not value:
        return ""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def progress_line(row: Row) -> str:
    cells = [
        f"{name} {figure(t.get('microseconds')) or t.get('error', '-')[:80]}"
        for name, t in row["times"].items()
    ]
    return f"{row['name']}: {'; '.join(cells)} (us); speed-up {figure(speedup(row)) or '-'}"


def summary(results: Results) -> str:
    lines = []
    for peer in [None, *results["peers"]]:
        ratios = [(r, row["name"]) for row in results["workloads"] if (r := speedup(row, peer))]
        if ratios:
            mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
            lines.append(
                f"- Over {peer or 'the fastest peer of each workload'}: {mean:.2f} times"
                f" (geometric mean of {len(ratios)}); slower on {sum(r < 1 for r, _ in ratios)};"
                f" least {min(ratios)[0]:.2f} ({min(ratios)[1]})."
            )
    return "\n".join(lines)


def markdown(results: Results) -> str:
    names = [OURS, *results["peers"]]
    versions = ", ".join(f"{name} {version}" for name, version in results["peers"].items())
    lines = [
        f"Microseconds on {results['device']}. Peers: {versions or 'none'}.",
        "The speed-up is over the fastest peer; below 1, Upsweep loses.",
        "",
        f"| workload | floor | {' | '.join(names)} | speed-up |",
        "|---" + "|--:" * (len(names) + 2) + "|",
    ]
    gaps: dict[tuple[str, str], list[str]] = {}
    for row in results["workloads"]:
        times = times_of(row)
        best = min(times.values(), default=None)
        cells = [row["name"], figure(row["floor_microseconds"])]
        for name in names:
            text = figure(times.get(name)) or "-"
            cells.append(f"**{text}**" if name in times and times[name] == best else text)
            if name not in times:
                why = next(iter(row["times"].get(name, {}).values()), "not run")
                gaps.setdefault((name, str(why)), []).append(row["name"])
        lines.append(f"| {' | '.join(cells)} | {figure(speedup(row))} |")
    lines += ["", "Upsweep's speed-up:", "", summary(results)]
    if gaps:
        lines += ["", "Without a time:", ""]
        lines += [f"- {name}: {why} ({', '.join(rows)})." for (name, why), rows in gaps.items()]
    return "\n".join(lines) + "\n"


def draw_chart(results: Results, path: Path) -> None:
    """One line for each workload, with each library's time as a multiple of the floor."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = [row for row in results["workloads"] if row["floor_microseconds"]]
    chart = Figure(figsize=(9, 1.6 + 0.21 * len(rows)), layout="constrained")
    axes = chart.subplots()
    # Colours that stay apart for colour-blind readers, each with its own marker too.
    colours = ["#d55e00", "#0072b2", "#56b4e9", "#009e73", "#cc79a7", "#666666"]
    for name, colour, marker in zip([OURS, *results["peers"]], colours, "osD^vx", strict=False):
        lines = [i for i, row in enumerate(rows) if name in times_of(row)]
        ratios = [times_of(rows[i])[name] / rows[i]["floor_microseconds"] for i in lines]
        size, layer = (42, 4) if name == OURS else (20, 3)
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
    chart.legend(loc="outside upper center", ncols=6, frameon=False, fontsize=8)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": OURS}):
        chart.savefig(path, metadata={"Date": None, "Creator": None})
