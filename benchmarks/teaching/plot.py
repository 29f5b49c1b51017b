"""Draw `results/teaching.png` from `results/teaching.csv`, and print the manual's table.

Usage: python benchmarks/teaching/plot.py
"""

from collections import defaultdict
from statistics import fmean

import numpy as np
from learn import TABLE, TEN, read_rows
from matplotlib.figure import Figure


def main() -> None:
    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (source, recipe, task, _), row in read_rows().items():
        if task in TEN:
            scores[f"{source}, {recipe}"][task].append(float(row["success"]))
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(scores)
    print("", *scores, sep=" | ")
    for task in TEN:
        cells = (f"{fmean(own[task]):.2f}" if task in own else "" for own in scores.values())
        print(task, *cells, sep=" | ")
    for index, (name, own) in enumerate(scores.items()):
        means = [fmean(own[task]) if task in own else np.nan for task in TEN]
        print(label := f"{name}: mean {np.nanmean(means):.2f} over {len(own)} tasks")
        axes.bar(np.arange(len(TEN)) - 0.4 + (index + 0.5) * width, means, width, label=label)
    axes.set_xticks(range(len(TEN)), TEN, size=8)
    axes.set(ylabel="success", ylim=(0, 1))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(TABLE.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    main()
