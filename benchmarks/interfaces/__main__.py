"""Time what users call, on small inputs and on ten times those: `python -m benchmarks.interfaces`.

Needs the `dev` extra, and for its two checkers the `pybullet` extra.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.planning.tables import RESULTS, table
from planrl.runs.versions import package_versions, processor

from . import checkers, recipes, runs
from .cases import PATIENCE, TAKES, Case

SECTIONS = {
    "start-up": ("Start-up", recipes.start_up),
    "recipes": ("Recipes and cell files", recipes.recipes),
    "demos": ("Demonstrations", runs.demonstrations),
    "policies": ("Exporting, loading and stepping a policy", runs.policies),
    "scores": ("Scoring and reporting", runs.scores),
    "arms": ("Loading an arm", checkers.arms),
    "checkers": ("Collision checkers", checkers.checkers),
}
HEADER = "Interface", "Input", "Small", "Large", "Input grows", "Time grows", "Target"
METHOD = f"""\
- Times are by the wall clock, on one core with one thread. Each is the quickest of {TAKES} calls,
  or of as many as start within {PATIENCE:g} s, so a slow row is timed once.
- Start-up, a command and a row "in a new process" are timed from Python's start to its end. The
  other rows are calls in a running program, after one call that is not timed.
- The small input is a usual one and the large one is ten times that, except that a run is usually
  scored on 200 episodes. Work in proportion to its input grows about ten times, give or
  take the timing's noise.
- The runs have the default networks on `coffee-push`, barely trained, so an episode lasts to its
  time limit. The large one has wider layers in BC and the agent. A step is from a camera's frame
  to the agent's action, without navigation.
- The reported runs are made up: random scores over 15,000 steps, for 1 or 10 methods on three
  tasks with three seeds.
- The arm has six joints. A checker is asked about random states, {checkers.STATES} of them among
  10 boxes unless the row says otherwise, and about a short segment from every tenth."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", choices=SECTIONS, help="print these, and save nothing")
    only = parser.parse_args().only
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    load, parts, measured = os.getloadavg()[0], [], []
    with tempfile.TemporaryDirectory() as work:
        os.environ |= {"PLANRL_CACHE": f"{work}/cache", "OMP_NUM_THREADS": "1"}
        for title, cases in map(SECTIONS.get, only or SECTIONS):
            rows = []
            for case in cases(Path(work)):
                measured.append((case, seconds := case.measure()))
                rows.append(_row(case, seconds))
                print(*rows[-1], sep=" | ", flush=True)
            parts += [f"## {title}", table(HEADER, rows)]
    missed = [case.name for case, seconds in measured if _misses(case, seconds)]
    steep = [case.name for case, seconds in measured if _growth(seconds) > _growth(case.sizes)]
    verdict = (
        f"- Over its target: {'; '.join(missed) or 'none'}.\n"
        f"- Time grew by more than the input: {'; '.join(steep) or 'none'}."
    )
    print(verdict)
    if not only:
        written = (
            f"Written by `python -m benchmarks.interfaces` on {processor()}, with torch "
            f"{package_versions()['torch']}.\nThe load average was {load:.1f} at the start, on "
            f"{os.cpu_count()} cores."
        )
        page = ["# How long each interface takes", written, verdict, "## Method", METHOD, *parts]
        (RESULTS / "interfaces.md").write_text("\n\n".join(page) + "\n", "utf-8")


def _row(case: Case, seconds: list[float]) -> list[str]:
    times = [f"{each:.2f} s" if each >= 0.1 else f"{1000 * each:.3g} ms" for each in seconds]
    outcome = "missed" if _misses(case, seconds) else "met"
    target = f"{case.target:g} s, {outcome}" if case.target else ""
    if len(seconds) == 1:
        return [case.name, "", *times, "", "", "", target]
    sizes = f"{case.sizes[0]:,} and {case.sizes[1]:,} {case.unit}"
    factors = (f"{_growth(each):.1f}×" for each in (case.sizes, seconds))
    return [case.name, sizes, *times, *factors, target]


def _growth(values) -> float:
    return values[-1] / values[0]


def _misses(case: Case, seconds: list[float]) -> bool:
    return case.target is not None and max(seconds) > case.target


if __name__ == "__main__":
    main()
