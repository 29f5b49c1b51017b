"""AIT*'s path quality, budgets and behaviour inside a Python process."""

import math
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

import planrl
from planrl.planners import AITStar, Box, FunctionChecker, PrimitiveChecker, Sphere

from .worlds import WALL_GAP_OPTIMUM, World, across, along, gap, wall, wall_gap

# Two tangents to a ball of radius 0.1 from 0.3 away, and the arc between them.
AROUND_BALL = 2 * math.sqrt(0.3**2 - 0.1**2) + 0.1 * (math.pi - 2 * math.acos(1 / 3))
CLOSED = across([wall()])


def around_ball(dim):
    return across([Sphere(np.zeros(dim), 0.1)], dim)


def run_python(code):
    root = Path(planrl.__file__).parents[1]
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("dim", "slack"), [(2, 0.01), (4, 0.02), (8, 0.05)])
@pytest.mark.parametrize("warm_start", [False, True])
def test_the_wall_gap_is_solved_close_to_its_optimum(dim, slack, warm_start):
    world = wall_gap(dim)
    results = [world.plan(AITStar(seed=seed, warm_start=warm_start)) for seed in range(15)]
    costs = [result.cost for result in results]
    assert WALL_GAP_OPTIMUM <= min(costs) <= np.median(costs) < WALL_GAP_OPTIMUM * (1 + slack)
    assert all(gap(along(result.path), world.checker.shapes).min() > 0 for result in results)


def test_pure_ait_star_converges_without_shortcuts():
    costs = [around_ball(2).plan(AITStar(batches=n, shortcut=False)).cost for n in (2, 8, 16)]
    assert costs[0] > costs[1] > costs[2] > AROUND_BALL
    assert costs[2] == pytest.approx(AROUND_BALL, rel=0.005)


@pytest.mark.parametrize("dim", [2, 3, 7, 40])
def test_shortcuts_pull_the_path_taut_in_any_dimension(dim):
    world, planner = around_ball(dim), AITStar(batches=6)
    taut, pure = world.plan(planner).cost, world.plan(planner, shortcut=False).cost
    assert AROUND_BALL < taut < min(pure, 1.03 * AROUND_BALL)


def test_one_dimension_and_flat_bounds_work():
    line = World([0], [1], ([-2], [2]), PrimitiveChecker([Box([0.4], [0.5])]))
    assert not line.plan(AITStar(batches=4)).solved
    assert line._replace(goal=[[1], [-1.5]]).plan(AITStar(batches=4)).cost == 1.5
    flat = around_ball(3)._replace(bounds=([-0.5, -0.5, 0], [0.5, 0.5, 0])).plan(AITStar())
    assert not flat.path[:, 2].any()
    assert flat.cost == pytest.approx(AROUND_BALL, rel=0.01)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (1e6, 0), (1, 1e7)])
def test_units_and_origin_do_not_matter(scale, shift):
    start, goal, bounds = (scale * part + shift for part in around_ball(2)[:3])
    world = World(start, goal, bounds, PrimitiveChecker([Sphere([shift, shift], 0.1 * scale)]))
    assert world.plan(AITStar()).cost == pytest.approx(scale * AROUND_BALL, rel=0.01)


def test_a_further_goal_wins_if_its_path_is_shorter():
    world = across([wall(bottom=-0.4, top=0.4, thickness=0.02)])
    result = world._replace(goal=[[0.05, 0], [-0.3, 0.45]]).plan(AITStar())
    assert result.path.tolist() == [[-0.3, 0], [-0.3, 0.45]]


@pytest.mark.parametrize("options", [{}, {"shortcut": False}, {"warm_start": True}])
def test_a_seed_and_a_count_budget_reproduce_exactly_in_any_thread(options):
    world, planner = wall_gap(4), AITStar(seed=5, **options)
    path = world.plan(planner).path
    assert not np.array_equal(world.plan(AITStar(seed=6, **options)).path, path)
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(world.plan, [planner] * 8):
            np.testing.assert_array_equal(result.path, path)


def test_pruning_never_loses_the_best_path():
    world = wall_gap(3)
    for seed in range(5):
        planners = [AITStar(seed=seed, batches=n, shortcut=False) for n in range(3, 13)]
        results = [world.plan(planner) for planner in planners]
        assert all(later.cost <= earlier.cost for earlier, later in pairwise(results))
        np.testing.assert_array_equal(results[-1].path[-1], world.goal)


def test_the_cost_budget_ends_the_search_at_the_first_path_that_meets_it():
    world, planner = around_ball(3), AITStar(batches=15, shortcut=False)
    times, costs = zip(*world.plan(planner).history, strict=True)
    assert len(costs) > 3
    assert sorted(times) == list(times)
    assert sorted(set(costs), reverse=True) == list(costs)
    assert world.plan(planner, target_cost=math.inf).cost == costs[0]
    assert world.plan(planner, target_cost=(costs[1] + costs[2]) / 2).cost == costs[2]


def test_the_warm_start_finds_a_path_before_ait_star_samples():
    for seed in range(5):
        planner = AITStar(seed=seed, warm_start=True)
        result = wall_gap(6).plan(planner, target_cost=math.inf)
        assert (result.solved, result.edge_checks) == (True, 0)


def test_the_reverse_search_spares_checks_when_the_goal_is_cut_off():
    cut_off = across([wall(thickness=0.5)]).plan(AITStar(batches=1, batch_size=2000))
    assert not cut_off.solved
    assert cut_off.edge_checks < 10 < cut_off.reverse_steps


def test_a_path_that_ends_short_of_the_goal_is_not_a_solution():
    world = across([wall(thickness=0.02)])
    result = world.plan(AITStar(batches=5))
    assert (result.solved, result.status, result.cost) == (False, "approximate", math.inf)
    assert math.dist(result.path[-1], world.goal) < 0.45
    assert gap(along(result.path), world.checker.shapes).min() > 0


def only_the_ends_are_free(states):
    return (np.abs(states) == [0.3, 0]).all(axis=1)


def slow_wall(states):
    time.sleep(0.02)
    return np.abs(states[:, 0]) > 0.1


@pytest.mark.parametrize("warm_start", [False, True])
@pytest.mark.parametrize("checker", [CLOSED.checker, only_the_ends_are_free, slow_wall])
def test_the_time_limit_ends_a_search_that_nothing_else_would(checker, warm_start):
    planner = AITStar(batch_size=10**9, warm_start=warm_start)
    results = []
    world = CLOSED._replace(checker=checker)
    search = threading.Thread(
        target=lambda: results.append(world.plan(planner, time_limit=0.05)), daemon=True
    )
    search.start()
    search.join(20)
    assert [result.solved for result in results] == [False]


def test_a_count_budget_ends_sampling_when_almost_nothing_is_free():
    result = CLOSED._replace(checker=only_the_ends_are_free).plan(AITStar())
    assert result.status == "no_path"


def test_another_thread_runs_meanwhile_and_ctrl_c_interrupts():
    limit = 30
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer's thread needs the GIL to send the signal.
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])
    began = time.monotonic()
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            CLOSED.plan(AITStar(batch_growth=0), time_limit=limit)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - began < limit, "the search ran to its end"


def test_a_function_is_checked_again_finely_and_may_overwrite_its_argument():
    seen = []

    def free(states):
        seen.extend(states[:, 0])
        states[:] = math.nan
        return np.ones(len(states), bool)

    result = CLOSED._replace(checker=FunctionChecker(free, 0.001)).plan(AITStar())
    assert result.path.tolist() == [[-0.3, 0], [0.3, 0]]
    assert (min(seen), max(seen)) == (-0.3, 0.3)
    assert np.diff(sorted(seen)).max() == pytest.approx(0.001 / 16, rel=0.01)


def test_a_resolution_that_would_never_finish_is_refused():
    with pytest.raises(ValueError, match="resolution is too fine"):
        CLOSED._replace(checker=FunctionChecker(only_the_ends_are_free, 1e-12)).plan(AITStar())


@pytest.mark.parametrize(
    "setting",
    [
        {"seed": -1},
        {"seed": 2**64},
        {"seed": 1.5},
        {"batches": 0},
        {"batch_size": True},
        {"batch_growth": math.nan},
        {"rewire_factor": 0},
    ],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} must be"):
        AITStar(**setting)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_stays_flat_over_ten_thousand_plans():
    growth = run_python("""
import contextlib, resource
from planrl.planners import AITStar, PrimitiveChecker, Sphere

def resident_bytes_after(count):
    # The same queries recur, since a harder one would raise the allocator's high-water mark.
    for seed in [*range(1000)] * (count // 1000):
        ball = PrimitiveChecker([Sphere([0, 0], 0.5)])
        checker = {0: lambda states: ball(states), 1: lambda states: 1 / 0}.get(seed % 50, ball)
        planner = AITStar(seed=seed, batches=2, warm_start=seed % 3 == 0)
        with contextlib.suppress(ZeroDivisionError):
            planner.plan([-1, 0], [1, 0], bounds=([-1, -1], [1, 1]), checker=checker)
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * resource.getpagesize()

settled = resident_bytes_after(1000)
print(resident_bytes_after(10_000) - settled)
""")
    assert int(growth) < 10_000 * 32, "more than one small allocation leaks from each plan"


def test_importing_the_planners_loads_no_framework_or_simulator():
    loaded = run_python("import sys, planrl.planners; print(*sys.modules)").split()
    assert "planrl.planners._native" in loaded
    assert not {"torch", "mujoco", "pybullet", "gymnasium", "scipy", "trimesh"} & set(loaded)
