"""MotionBenchMaker's three robots, beside VAMP wherever that imports: `arms.py FOLDER`."""

import argparse
import importlib.util
import math
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from planrl.planners import AITStar, ArmChecker, Box, _native

from .problems import RESOLUTIONS, Problem, motion_bench_maker
from .results import quantile
from .tables import publish, table

PATIENCE, PURE_LIMIT = 60.0, 0.1
AORRTC_ITERATIONS, AORRTC_EVERY = 10_000, 4
VAMP, VAMP_CALL = "VAMP's RRT-Connect, by its own clock", "The same, as called from Python"
WARM, NARROW = "planrl's warm start", "The same, held to AVX2 as VAMP is"
PURE = f"planrl's pure AIT*, for up to {PURE_LIMIT} s"


class Vamp:
    """VAMP with the settings that its own evaluation uses, on one problem."""

    def __init__(self, robot: str, problem: Problem) -> None:
        import vamp

        self._configure = lambda name: vamp.configure_robot_and_planner_with_kwargs(robot, name)
        self._module, self._scene = getattr(vamp, robot), vamp.Environment()
        order = [problem.checker.arm.joint_names.index(n) for n in self._module.joint_names()]
        self._ends = problem.start[order].tolist(), problem.goal[order].tolist()
        for shape in problem.checker.shapes:
            if isinstance(shape, Box):
                middle, half = (shape.low + shape.high) / 2, (shape.high - shape.low) / 2
                turn = _angles(Rotation.from_matrix(shape.rotation))
                self._scene.add_cuboid(vamp.Cuboid(middle.tolist(), turn, half.tolist()))
            else:
                middle, axis = (shape.a + shape.b) / 2, shape.b - shape.a
                turn = _angles(Rotation.align_vectors(axis, (0, 0, 1))[0])
                rod = vamp.Cylinder(middle.tolist(), turn, shape.radius, math.hypot(*axis))
                self._scene.add_capsule(rod)

    def first(self) -> tuple[float, float, float, float]:
        """Seconds to a path, by both clocks; and those to a simplified one, with its length."""
        _, plan, settings, simplifying = self._configure("rrtc")
        sampler = self._module.halton()
        began = time.perf_counter()
        found = plan(*self._ends, self._scene, settings, sampler)
        called = time.perf_counter() - began
        if not found.solved:
            return (math.inf,) * 4
        simple = self._module.simplify(found.path, self._scene, simplifying, sampler)
        seconds = found.nanoseconds / 1e9
        return seconds, called, seconds + simple.nanoseconds / 1e9, simple.path.cost()

    def aorrtc(self) -> tuple[float, float]:
        _, plan, settings, _ = self._configure("aorrtc")
        settings.max_iterations = AORRTC_ITERATIONS
        found = plan(*self._ends, self._scene, settings, self._module.halton())
        return found.nanoseconds / 1e9, found.path.cost() if found.solved else math.inf


def _angles(turn: Rotation) -> list[float]:
    """Rounded, since VAMP's quicker tests are for shapes that stand exactly upright."""
    return turn.as_euler("xyz", suppress_warnings=True).round(9).tolist()


def ours(problem: Problem, planner: AITStar, checker=None, **budget) -> tuple[float, float]:
    """Return the seconds of the whole call, infinite if it finds no path, and the path's length."""
    ends, checker = (problem.start, problem.goal), checker or problem.checker
    began = time.perf_counter()
    result = planner.plan(*ends, bounds=problem.bounds, checker=checker, **budget)
    return time.perf_counter() - began if result.solved else math.inf, result.cost


def measure(robot: str, problem: Problem, with_vamp: bool, with_aorrtc: bool) -> dict[str, float]:
    """The contenders take turns on each problem, since a virtual machine's speed drifts."""
    planner, first = AITStar(seed=problem.number), {"time_limit": PATIENCE, "target_cost": math.inf}
    peer, widest = Vamp(robot, problem) if with_vamp else None, _native.simd_level()
    row: dict[str, float] = defaultdict(lambda: math.inf)

    def keep(name: str, seconds: float) -> None:
        row[name] = min(row[name], seconds)

    for _ in range(3):  # Each is deterministic, so its best of three is the least disturbed.
        if peer:
            seconds, called, simplified, row["simplified length"] = peer.first()
            keep(VAMP, seconds), keep(VAMP_CALL, called), keep("simplified", simplified)
        keep(WARM, ours(problem, planner, **first)[0])
        if row[WARM] > 0.05 or (peer and row[VAMP] > 0.05):
            break
    if widest == "avx512" and row[WARM] < math.inf:
        _native.use_simd("avx2")
        row[NARROW] = min(
            ours(problem, planner, **first)[0] for _ in range(1 if row[WARM] > 0.05 else 3)
        )
        _native.use_simd(widest)
    pure = AITStar(seed=problem.number, warm_start=False, shortcut=False)
    row[PURE] = ours(problem, pure, time_limit=PURE_LIMIT, target_cost=math.inf)[0]
    if row["simplified"] < math.inf:
        row["our simplified length"] = ours(problem, planner, time_limit=row["simplified"])[1]
    if peer and with_aorrtc:
        row["AORRTC"], row["AORRTC length"] = peer.aorrtc()
        if row["AORRTC length"] < math.inf:
            row["our AORRTC length"] = ours(problem, planner, time_limit=row["AORRTC"])[1]
    certified = ArmChecker(problem.checker.arm, problem.checker.shapes)
    row["default"], row["default length"] = ours(problem, AITStar(), certified)
    row["sampled"] = ours(problem, AITStar())[0]
    row["certified first"] = min(
        ours(problem, planner, certified, target_cost=math.inf)[0] for _ in range(2)
    )
    return row


def first_paths(robot: str, rows: list[dict]) -> list[list[object]]:
    both = [row for row in rows if row[WARM] < math.inf and row[VAMP] < math.inf] or rows
    lines = []
    for name in (VAMP, VAMP_CALL, WARM, NARROW, PURE):
        if solved := sum(row[name] < math.inf for row in rows):
            times, peers = (
                [quantile((row[n] for row in both), q) for q in (0.5, 0.95)] for n in (name, VAMP)
            )
            leads = [
                f"{b / a:.1f}" if a < math.inf > b else "–"
                for a, b in zip(times, peers, strict=True)
            ]
            shown = [f"{1000 * t:.3g}" if t < math.inf else "unsolved" for t in times]
            lines.append([robot, name, f"{solved} of {len(rows)}", *shown, *leads])
    return lines


def lengths(robot: str, rows: list[dict]) -> list[list[object]]:
    lines = []
    for name, title in (("simplified", "RRT-Connect and simplifying"), ("AORRTC", "AORRTC")):
        keys = name, f"{name} length", f"our {name} length"
        if known := [row for row in rows if row[keys[1]] < math.inf]:
            seconds, theirs, own = (quantile((row[key] for row in known), 0.5) for key in keys)
            no_longer = np.mean([row[keys[2]] <= row[keys[1]] * 1.000001 for row in known])
            lines.append(
                [
                    robot,
                    title,
                    len(known),
                    f"{1000 * seconds:.3g}",
                    f"{theirs:.2f}",
                    f"{own:.2f}",
                    f"{no_longer:.0%}",
                ]
            )
    return lines


def defaults(robot: str, rows: list[dict]) -> list[object]:
    solvable = [row for row in rows if min(row[VAMP], row[WARM], row["default"]) < math.inf]
    keys = "default", "sampled", "certified first", WARM, "default length"
    default, sampled, first, warm, length = (
        quantile((r[key] for r in solvable), 0.5) for key in keys
    )
    solved = f"{sum(row['default'] < math.inf for row in solvable)} of {len(solvable)}"
    lost = sum(row[VAMP] < math.inf == row[WARM] for row in rows)
    return [
        robot,
        solved,
        f"{1000 * default:.3g}",
        f"{length:.2f}",
        f"{default / sampled:.2f}",
        f"{first / warm:.2f}",
        lost,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, with_vamp = parser.parse_args().folder, importlib.util.find_spec("vamp") is not None
    results, invalid = {}, []
    for robot in RESOLUTIONS:
        held_out = [each for each in motion_bench_maker(folder, robot) if each.number % 2 == 0]
        valid = [each for each in held_out if each.valid]
        invalid.append(f"{len(held_out) - len(valid)} of {robot}")
        results[robot] = [
            measure(robot, each, with_vamp, index % AORRTC_EVERY == 0)
            for index, each in enumerate(tqdm(valid, desc=robot, unit="problem"))
        ]
    publish(
        "arms",
        "MotionBenchMaker's arms",
        "These are the problems with even numbers; settings were tuned on the others. Left out "
        "for an\n"
        f"end in collision are {', '.join(invalid)}.",
        "## The first path",
        "At the published resolution, with no certifying. Times are over the problems that both "
        "VAMP and\n"
        "the warm start solve, and planrl's are of the whole Python call. A lead is over the "
        "first row.",
        table(
            [
                "Robot",
                "Planner",
                "Solved",
                "Median, ms",
                "95th percentile, ms",
                "Lead, median",
                "Lead, 95th",
            ],
            [line for each in results.items() for line in first_paths(*each)],
        ),
        "## Length in VAMP's time",
        f"planrl gets the time that VAMP took on each problem. AORRTC runs {AORRTC_ITERATIONS:,} "
        f"iterations, on one\n"
        f"problem in {AORRTC_EVERY}. Figures are medians, in radians, over the problems that "
        f"VAMP solved.",
        table(
            [
                "Robot",
                "VAMP's method",
                "Problems",
                "Time, ms",
                "VAMP's length",
                "planrl's",
                "No longer in",
            ],
            [line for each in results.items() for line in lengths(*each)],
        ),
        "## With no settings",
        f"`AITStar().plan(...)` with certified segments. A problem is solvable if any contender "
        f"solved it;\n"
        f"the warm start had {PATIENCE:.0f} s. The cost of certifying is the ratio of the median "
        f"times.",
        table(
            [
                "Robot",
                "Solved",
                "Median, ms",
                "Length",
                "Certifying, whole call",
                "Certifying, first path",
                "Solved by VAMP alone",
            ],
            [defaults(*each) for each in results.items()],
        ),
    )


if __name__ == "__main__":
    main()
