"""Write `results/objects.md` and `results/objects.png` from the rows that `measure.py` has made."""

import csv
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

RESULTS = Path(__file__).parents[1] / "results"
TUNED = {
    *("assembly", "box-close", "coffee-push", "button-press", "door-open", "drawer-open"),
    *("hammer", "pick-place", "reach", "soccer"),
}
"""The MetaWorld tasks that settings were chosen on."""


def table(rows: list[dict], *columns: str) -> str:
    """Return a line for each set of values in `columns`, with every seed's score."""
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[name] for name in (*columns, "look_every", "episodes"))].append(row)
    header = [
        *columns,
        "reads one frame in",
        "episodes",
        "seeds",
        "success",
        "episodes that touched an obstacle",
    ]
    lines = [[name.capitalize() for name in header], ["---"] * len(header)]
    for key, runs in groups.items():
        cells = [(r["seed"], f"{float(r['success']):.2f}", r["touched_obstacle"]) for r in runs]
        lines.append([*key, *map(", ".join, zip(*cells, strict=True))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw(rows: list[dict]) -> None:
    rows = sorted(rows, key=lambda row: float(row["success"]))
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots()
    names = [row["task"] + " *" * (row["task"] in TUNED) for row in rows]
    axes.bar(names, [float(row["success"]) for row in rows], color="#0072B2")
    axes.axhline(0.8, color="#D55E00", linewidth=1)
    axes.tick_params(axis="x", rotation=90, labelsize=8)
    axes.set(ylabel="Success", xmargin=0.01, title="Replay from a depth camera (* tuned on)")
    figure.savefig(RESULTS / "objects.png", dpi=110)


if __name__ == "__main__":
    rows = list(csv.DictReader((RESULTS / "objects.csv").read_text().splitlines()))
    plain = [row for row in rows if row["setting"] == "objects"]
    fifty = [row for row in plain if row["steps"] == "0" and "robosuite" not in row["task"]]
    varied = [row for row in rows if row not in plain]
    draw(fifty)
    parts = (
        "# Scores of `profile=objects`",
        "Written by `benchmarks/objects/tables.py` from [`objects.csv`](objects.csv). "
        "[The manual](../../docs/objects-results.md) gives the method.",
        "## On new layouts",
        table([row for row in plain if row not in fifty], "task", "steps", "method"),
        "## The three harder scores",
        table(varied, "task", "setting", "method"),
        "## MetaWorld's 50 tasks",
        "![Success on each task](objects.png)",
    )
    (RESULTS / "objects.md").write_text("\n\n".join(parts) + "\n")
