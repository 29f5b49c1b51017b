"""Rewrite the tables of `docs/study.md` from the study's runs: `python page.py`.

Each table stands between `<!-- NAME -->` and `<!-- end -->`, and a function of `Tables` gives it.
"""

import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import fmean

from archive import unpack
from claims import Measure, area, bc_shares, evaluated_at, final

from planrl.experiments.reports.runs import Run, read_runs
from planrl.experiments.reports.tables import markdown_table
from planrl.experiments.sweeps.grid import load_grid
from planrl.files import write_atomically

STUDY = Path(__file__).parent
RESULTS = STUDY.parent / "results" / "study"
PAGE = STUDY.parents[1] / "docs" / "study.md"

OURS = "planrl"
PROFILES = {"main": "fast", "pixels": "pixels"}
SCORES = {"train": "Training", "objects": "New layouts", "objects_gripper": "Random start too"}
SUCCESS = {"train": 0.85, "objects": 0.80, "objects_gripper": 0.80}
LEAD = {"train": 0.10, "objects": 0.30, "objects_gripper": 0.30}
"""The low ends of the paper's ranges."""
PERCEPTION = {
    "ModeNet's accuracy": ("modenet", "accuracy", 0.89),
    "ModeNet's precision": ("modenet", "precision", 0.80),
    "ModeNet's recall": ("modenet", "recall", 0.90),
    "ModeNet's F1": ("modenet", "f1", 0.85),
    "NavNet within 2 cm": ("navnet", "within_2cm", 0.93),
}
SIGNED = "+z.2f"

Lines = Iterator[list[str]]


class Tables:
    """Each public method yields a table's header, and then its rows."""

    def __init__(self, parts: dict[str, list[Run]]) -> None:
        self._parts = parts

    def progress(self) -> Lines:
        yield ["Part", "Runs finished", "Seeds", "Processor"]
        for part, runs in self._parts.items():
            planned = len(load_grid(STUDY / f"{part}.yaml").runs)
            seeds, processors = (
                "; ".join(map(str, sorted({run.summary[key] for run in runs}))) or "–"
                for key in ("seed", "processor")
            )
            yield [f"`{part}`", f"{len(runs)} of {planned}", seeds.replace(";", ","), processors]

    def offline(self) -> Lines:
        columns = {
            "demonstrations": "Demonstrations",
            "demonstration_steps": "Their steps in replay",
            "label_frames": "Labelled frames",
            "label_steps": "Steps and poses to gather those",
        }
        yield ["Profile", "Recipe", *columns.values()]
        for part, profile in PROFILES.items():
            for method in self._methods(part):
                summaries = [run.summary for run in self._parts[part] if run.method == method]
                means = (fmean(summary[key] for summary in summaries) for key in columns)
                yield [f"`{profile}`", f"`{method}`", *(f"{mean:,.0f}" for mean in means)]

    def success(self) -> Lines:
        yield ["Profile", *(f"{SCORES[name]}: {level:.2f}?" for name, level in SUCCESS.items())]
        for part, profile in PROFILES.items():
            if runs := self._parts[part]:
                cells = (_judged(Measure.of(runs, OURS, final(n)), SUCCESS[n]) for n in SCORES)
                yield [f"`{profile}`", *cells]

    def leads(self) -> Lines:
        yield ["Profile", "Over", *(f"{SCORES[name]}: {LEAD[name]:+.2f}?" for name in SCORES)]
        for names, lead in self._baselines():
            yield [*names, *(_judged(lead(final(name)), LEAD[name], SIGNED) for name in SCORES)]

    def early(self) -> Lines:
        names = list(SCORES)[1:]
        yield ["Profile", "Over", "Mean of the curve", *(f"{SCORES[n]}, at 10,000" for n in names)]
        for labels, lead in self._baselines():
            leads = [lead(area), *(lead(evaluated_at(10_000, name)) for name in names)]
            if leads[0].values:
                yield [*labels, *(each.text(SIGNED) for each in leads)]

    def shape(self) -> Lines:
        yield ["Agent", "BC's share at first: under half?", "Then a rise?", "Then a fall?", "Left"]
        for label, part, method in [
            ("`fast`", "main", OURS),
            ("`pixels`", "pixels", OURS),
            ("`plain-ibrl`, 10,000 steps", "ablations", "plain-ibrl"),
        ]:
            first, middle, last = (
                Measure.of(self._parts[part], method, partial(_bc_share, k)) for k in range(3)
            )
            if first.values:
                actors = Measure({key: 1 - share for key, share in first.values.items()})
                yield [
                    label,
                    f"{first.text()} **{actors.verdict(0.5)}**",
                    *(_judged(middle - end, 0, "z.2f") for end in (first, last)),
                    last.text(),
                ]

    def perception(self) -> Lines:
        runs = self._parts["main"]
        tasks = sorted({run.task for run in runs})
        yield ["Score", "Paper", "All tasks", *(f"`{task}`" for task in tasks)]
        median = {"NavNet's median error, cm": ("navnet", "median_cm", None)}
        for label, (network, name, level) in (PERCEPTION | median).items():
            score = Measure.of(runs, OURS, partial(_held_out, network, name))
            means = (fmean(v for key, v in score.values.items() if key[0] == t) for t in tasks)
            verdict = [f"{level:.2f}", _judged(score, level)] if level else ["–", score.text()]
            yield [label, *verdict, *(f"{mean:.2f}" for mean in means)]

    def ablations(self) -> Lines:
        reads = {"Mean of the curve": area} | {SCORES[name]: final(name) for name in SCORES}
        yield ["Recipe", *reads]
        measure = partial(Measure.of, self._parts["ablations"])
        yield [f"`{OURS}`", *(measure(OURS, read).text() for read in reads.values())]
        for method in self._methods("ablations")[1:]:
            changes = (measure(method, read) - measure(OURS, read) for read in reads.values())
            yield [f"`{method}`", *(change.text(SIGNED) for change in changes)]

    def _methods(self, part: str) -> list[str]:
        return sorted({run.method for run in self._parts[part]}, key=lambda m: (m != OURS, m))

    def _baselines(self) -> Iterator[tuple[list[str], Callable[..., Measure]]]:
        """Yield each baseline's labels, and a function from a reader to our lead over it."""
        for part, profile in PROFILES.items():
            for method in self._methods(part)[1:]:
                yield [f"`{profile}`", f"`{method}`"], partial(_lead, self._parts[part], method)


def _lead(runs: list[Run], baseline: str, read: Callable[[Run], float | None]) -> Measure:
    return Measure.of(runs, OURS, read) - Measure.of(runs, baseline, read)


def _bc_share(phase: int, run: Run) -> float:
    return bc_shares(run)[phase]


def _held_out(network: str, name: str, run: Run) -> float:
    return run.summary[network][name]


def _judged(measure: Measure, level: float, form: str = "z.2f") -> str:
    return f"{measure.text(form)} **{measure.verdict(level)}**" if measure.values else "–"


def _published(part: str) -> list[Run]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = unpack(RESULTS / part, Path(scratch))
        return read_runs(folders)[0] if folders else []


def fill(page: str) -> str:
    """Return the page with its tables as the runs give them."""
    tables = Tables({part: _published(part) for part in (*PROFILES, "ablations")})

    def table(match: re.Match[str]) -> str:
        header, *rows = getattr(tables, match[1])()
        text = markdown_table([header, ["---"] * len(header), *rows])
        return f"<!-- {match[1]} -->\n\n{text}\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->\n.*?<!-- end -->", table, page, flags=re.DOTALL)


if __name__ == "__main__":
    write_atomically(PAGE, fill(PAGE.read_text("utf-8")).encode())
