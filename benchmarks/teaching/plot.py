"""Draw `results/teaching.png`, and print the manual's table. The scores from three demonstrations
are those of `results/objects.csv`.

Usage: python benchmarks/teaching/plot.py
"""

from pathlib import Path
from statistics import fmean

import numpy as np
from learn import TABLE, TEN
from matplotlib.figure import Figure
from measure import read_rows


def longest(table: Path, method: str) -> list[dict]:
    """Return the row of each task's longest run on seed 3."""
    rows = sorted(read_rows(table).values(), key=lambda row: int(row["steps"]))
    wanted = method, "objects", "3"
    last = {r["task"]: r for r in rows if (r["method"], r["setting"], r["seed"]) == wanted}
    return [last[task] for task in TEN]


def main() -> None:
    sources = {
        "three sketches": longest(TABLE, "sketches"),
        "three demonstrations": longest(TABLE.with_name("objects.csv"), "planrl"),
    }
    for drawn, shown in zip(*sources.values(), strict=True):
        tries = (f"{int(drawn[f'sketch_{key}']):,}" for key in ("as_drawn", "succeeded", "steps"))
        scores = (f"{float(r['success']):.2f} | {int(r['steps']):,}" for r in (drawn, shown))
        print(f"| `{drawn['task']}`", *tries, *scores, sep=" | ", end=" |\n")
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    for offset, (name, rows) in zip((-0.2, 0.2), sources.items(), strict=True):
        successes = [float(row["success"]) for row in rows]
        print(label := f"From {name}: mean {fmean(successes):.3f}")
        axes.bar(np.arange(len(TEN)) + offset, successes, 0.4, label=label)
    axes.set_xticks(range(len(TEN)), TEN, size=8)
    axes.set(ylabel="Success", ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(TABLE.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    main()
