"""From a cloud and a pose to a trajectory, and inverse kinematics: `clouds.py FOLDER`."""

import argparse
import math
import time
from pathlib import Path

import numpy as np
from tqdm import tqdm

from planrl.planners import (
    AITStar,
    ArmChecker,
    Box,
    PointCloud,
    PoseGoal,
    Shape,
    SphereArm,
    time_path,
)
from planrl.planners.transforms import frame_around

from .problems import Problem, motion_bench_maker
from .results import quantile
from .tables import publish, table

POINTS, POSES = 100_000, 5000
MAX_VELOCITY, MAX_ACCELERATION = math.pi, 10.0
HANDS = {"ur5": "tool0", "fetch": "gripper_link", "baxter": "right_gripper"}
PLANS = {
    "The first path": (AITStar(), {"target_cost": math.inf}),
    "Shortened, with `batches=1`": (AITStar(batches=1), {}),
}


def surface_points(shapes: tuple[Shape, ...], count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `[count, 3]`, spread evenly over boxes and capsules, in no order."""
    faces = np.array(
        [
            np.roll(s.high - s.low, 1) * np.roll(s.high - s.low, 2)
            if isinstance(s, Box)
            else [np.pi * s.radius * (math.dist(s.a, s.b) + 2 * s.radius), 0, 0]
            for s in shapes
        ]
    )
    clouds = []
    for shape, areas, share in zip(
        shapes, faces, rng.multinomial(count, faces.sum(1) / faces.sum()), strict=True
    ):
        if isinstance(shape, Box):
            local = rng.uniform(-1, 1, (share, 3))
            local[np.arange(share), rng.choice(3, share, p=areas / areas.sum())] = rng.choice(
                [-1, 1], share
            )
            clouds.append(
                local * (shape.high - shape.low) / 2 @ shape.rotation.T
                + (shape.low + shape.high) / 2
            )
        else:
            length, radius = math.dist(shape.a, shape.b), shape.radius
            along, angle = rng.uniform((-radius, 0), (length + radius, 2 * np.pi), (share, 2)).T
            out = np.sqrt(radius**2 - (along - along.clip(0, length)) ** 2)
            local = np.column_stack([out * np.cos(angle), out * np.sin(angle), along])
            clouds.append(local @ frame_around((shape.b - shape.a) / length)[:3, :3].T + shape.a)
    return rng.permutation(np.concatenate(clouds))


def pipeline(problem: Problem, points: np.ndarray, pose: np.ndarray, plan: str) -> list[float]:
    """Return the seconds of three stages, of all, and of the trajectory; or infinities."""
    planner, budget = PLANS[plan]
    marks = [time.perf_counter()]
    checker = ArmChecker(problem.checker.arm, [PointCloud(points)])
    marks.append(time.perf_counter())
    result = planner.plan(
        problem.start,
        PoseGoal(HANDS["ur5"], pose),
        bounds=problem.bounds,
        checker=checker,
        **budget,
    )
    marks.append(time.perf_counter())
    if not result.solved:
        return [math.inf] * 5
    trajectory = time_path(result.path, checker, MAX_VELOCITY, MAX_ACCELERATION)
    marks.append(time.perf_counter())
    assert checker(trajectory.positions(np.linspace(0, trajectory.duration, 2000))).all()
    return [*np.diff(marks), marks[-1] - marks[0], trajectory.duration]


def trajectories(problems: list[Problem], count: int, plans: list[str]) -> list[list[object]]:
    rng, rows = np.random.default_rng(0), {plan: [] for plan in plans}
    for problem in tqdm(problems, unit="problem"):
        points = surface_points(problem.checker.shapes, count, rng)
        pose = problem.checker.arm.link_poses([problem.goal])[HANDS["ur5"]][0]
        for plan in plans:
            rows[plan].append(pipeline(problem, points, pose, plan))
    lines = []
    for plan, times in rows.items():
        *stages, duration = (quantile(column, 0.5) for column in np.transpose(times))
        solved = f"{np.isfinite(times)[:, 0].sum()} of {len(times)}"
        lines.append(
            [
                f"{count:,}",
                plan,
                solved,
                *(f"{1000 * t:.3g}" for t in stages),
                f"{duration:.2f}",
                f"{_kept_bytes(points) / 1e6:.2f}",
            ]
        )
    return lines


def _kept_bytes(points: np.ndarray) -> float:
    """The memory that a cloud holds, from the growth of this process over many of them."""

    def resident() -> int:
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096

    # The first ones fill whatever the allocator had spare.
    clouds = [PointCloud(points) for _ in range(20_000_000 // len(points))]
    before, count = resident(), len(clouds)
    clouds += [PointCloud(points) for _ in range(count)]
    return (resident() - before) / count


def inverse_kinematics(robot: str, arm: SphereArm) -> list[object]:
    states = np.random.default_rng(0).uniform(*arm.bounds, (POSES, len(arm.joint_names)))
    reached, seconds = 0, []
    for pose in arm.link_poses(states)[HANDS[robot]]:
        began = time.perf_counter()
        found = PoseGoal(HANDS[robot], pose).states(arm)
        seconds.append(time.perf_counter() - began)
        inside = len(found) and np.array_equal(found, found.clip(*arm.bounds))
        reached += inside and np.abs(arm.link_poses(found[:1])[HANDS[robot]] - pose).max() < 5e-5
    return [
        robot,
        f"{reached:,} of {POSES:,}",
        *(f"{1000 * quantile(seconds, q):.2f}" for q in (0.5, 0.99)),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    problems = {robot: motion_bench_maker(parser.parse_args().folder, robot) for robot in HANDS}
    valid = [each for each in problems["ur5"] if each.number % 2 == 0 and each.valid]
    rows = trajectories(valid, POINTS, list(PLANS))
    for count in (POINTS, 10 * POINTS):
        rows += trajectories(valid[::10], count, list(PLANS)[:1])
    publish(
        "clouds",
        "Point clouds, poses and trajectories",
        "The UR5's valid problems with even numbers, each scene as points on its surfaces and "
        "each goal as the\n"
        "tool's pose. Paths and blends are certified. Planning includes inverse kinematics. "
        "Times are\n"
        "medians in ms, with a failure as infinite. The last two rows take every tenth problem.",
        table(
            [
                "Points",
                "Path",
                "Solved",
                "Building",
                "Planning",
                "Timing",
                "All",
                "Trajectory, s",
                "Cloud, MB",
            ],
            rows,
        ),
        "## Inverse kinematics",
        "The poses are those of random states. One is reached if a state within the joints' "
        "limits puts the\n"
        "hand within 0.1 mm and 0.0001 rad of it, by NumPy's forward kinematics.",
        table(
            ["Robot", "Reached", "Median, ms", "99th percentile, ms"],
            [inverse_kinematics(robot, each[0].checker.arm) for robot, each in problems.items()],
        ),
    )


if __name__ == "__main__":
    main()
