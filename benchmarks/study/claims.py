"""Set the paper's claims beside a part of the study: `python claims.py PART` writes `claims.md`.

A claim holds if the whole 95% interval over seeds reaches the paper's figure, fails if none of it
does, and is otherwise open. A seed gives two recipes the same demonstrations and episodes, so
a lead is resampled in pairs.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import fmean

from planrl.files import write_atomically
from planrl.training.reports.intervals import bootstrap
from planrl.training.reports.runs import Run, read_runs
from planrl.training.reports.tables import markdown_table

OURS = "planrl"
SUCCESS = {"train": 0.85, "objects": 0.80, "objects_gripper": 0.80}
LEAD = {"train": 0.10, "objects": 0.30, "objects_gripper": 0.30}
"""The low ends of the paper's ranges."""
PERCEPTION = {
    ("modenet", "accuracy"): 0.89,
    ("modenet", "precision"): 0.80,
    ("modenet", "recall"): 0.90,
    ("modenet", "f1"): 0.85,
    ("navnet", "within_2cm"): 0.93,
}

Scores = dict[tuple[str, int], float]
"""By task and seed."""
Claim = tuple[str, float, Scores]


def claims(runs: Sequence[Run]) -> Iterator[Claim]:
    """Yield each claim's words, the least figure that bears it out, and what the runs measured."""

    def measure(method: str, read: Callable[[dict], float | None]) -> Scores:
        found = {(r.task, r.summary["seed"]): read(r.summary) for r in runs if r.method == method}
        return {key: value for key, value in found.items() if value is not None}

    def success(method: str, name: str) -> Scores:
        return measure(method, lambda summary: summary["success"].get(name))

    def perception(network: str, name: str) -> Scores:
        return measure(OURS, lambda summary: summary[network][name])

    for name, level in SUCCESS.items():
        yield f"Success, `{name}`", level, success(OURS, name)
    for name, level in LEAD.items():
        for baseline in sorted({run.method for run in runs} - {OURS}):
            ours, theirs = success(OURS, name), success(baseline, name)
            leads = {key: ours[key] - theirs[key] for key in ours if key in theirs}
            yield f"Lead over `{baseline}`, `{name}`", level, leads
    for (network, name), level in PERCEPTION.items():
        yield f"`{network}`, `{name}`", level, perception(network, name)


def judge(words: str, level: float, scores: Scores) -> list[str]:
    tasks = defaultdict(list)
    for (task, _), score in scores.items():
        tasks[task].append(score)
    measured, verdict = f"{fmean(map(fmean, tasks.values())):.2f}", "open: one seed"
    if interval := bootstrap(*tasks.values()):
        low, high = interval
        measured += f" ({low:.2f} to {high:.2f})"
        verdict = "holds" if low >= level else "fails" if high < level else "open"
    return [words, f"{level:.2f}", measured, str(len(scores)), verdict]


def main() -> None:
    part = Path(sys.argv[1])
    runs, _ = read_runs([part])
    lines = [["Claim", "Paper", "Measured", "Runs", "Verdict"], ["---", *["---:"] * 3, "---"]]
    lines += [judge(words, level, scores) for words, level, scores in claims(runs) if scores]
    text = markdown_table(lines)
    write_atomically(part / "claims.md", text.encode())
    print(text, end="")


if __name__ == "__main__":
    main()
