"""planrl's planners beside OMPL's, on one core and in one run."""

import time
from contextlib import closing

import numpy as np
import pytest

from planrl.planners import AITStar, _native

from . import contenders, penetration, problems
from .contenders import COLD, DEFAULT, LIKE_OMPL, OMPL_EIT, OURS, PURE, THEIRS
from .results import UR5, UR5_SUBSET, Key, Width, quantile

FIRST_PATH_LIMIT, ANYTIME_LIMIT = 0.5, 0.1

# EIT* samples edges itself, and never calls the segment test that it is given.
ON_WORLDS = [
    *((name, "exact") for name in OURS),
    *((name, "sampled") for name in THEIRS),
    *((name, "exact") for name in THEIRS if name != OMPL_EIT),
]
ON_UR5 = [PURE, DEFAULT, *THEIRS]


class ReportedTime:
    """A clock that only the trials advance, so that pytest-benchmark shows their own times.

    Timing OMPL from here would charge it for the pipe and for setting up each problem.
    """

    now = 0.0

    @classmethod
    def read(cls):
        return cls.now


pytestmark = pytest.mark.benchmark(timer=ReportedTime.read)


@pytest.fixture
def measure(request, benchmark, results):
    """Runs a planner on (problem, seed) pairs after one warm-up, and records the trials."""

    def run(key, queries):
        stop_at_first = key.measure == "first path"
        limit = FIRST_PATH_LIMIT if stop_at_first else ANYTIME_LIMIT
        if key.planner in OURS:
            planner = contenders.Ours(key.planner)
        else:
            peer = request.getfixturevalue("ompl_peer")
            planner = contenders.Ompl(key.planner, peer, our_segments=key.edges != "sampled")
        trials, pending = [], iter(queries)

        def next_trial():
            trials.append(planner(*next(pending), limit, stop_at_first))
            ReportedTime.now += trials[-1].seconds

        benchmark.group = f"{key.problems}: {key.measure}"
        with closing(planner):
            planner(*queries[0], limit, True)
            benchmark.pedantic(next_trial, rounds=len(queries))
        results.trials[key] = trials
        assert any(trial.history for trial in trials), "no path at all: the set-up is broken"
        return trials

    return run


@pytest.mark.parametrize(("name", "edges"), [row for row in ON_WORLDS if row[0] != COLD])
@pytest.mark.parametrize("world", problems.worlds(), ids=lambda world: world.scene)
def test_first_path_among_boxes(measure, results, world, name, edges):
    key = Key(world.scene, "first path", name, edges)
    trials = measure(key, [(world, seed) for seed in range(results.size.first_path_seeds)])
    if name in OURS:
        results.depths[key] = [penetration.into_boxes(t.path, world) for t in trials]


@pytest.mark.parametrize(("name", "edges"), [row for row in ON_WORLDS if row[0] != LIKE_OMPL])
@pytest.mark.parametrize("world", problems.worlds(), ids=lambda world: world.scene)
def test_cost_over_time_among_boxes(measure, results, world, name, edges):
    key = Key(world.scene, "anytime", name, edges)
    trials = measure(key, [(world, seed) for seed in range(results.size.anytime_seeds)])
    results.depths[key] = [penetration.into_boxes(t.path, world) for t in trials if t.history]


@pytest.mark.parametrize("name", ON_UR5)
def test_first_path_of_the_ur5(measure, ur5_problems, name):
    queries = [(problem, problem.number) for problem in ur5_problems]
    measure(Key(UR5, "first path", name, "spheres"), queries)


@pytest.mark.parametrize("name", [COLD, *ON_UR5])
def test_cost_over_time_of_the_ur5(measure, results, ur5_problems, name):
    key = Key(UR5_SUBSET, "anytime", name, "spheres")
    trials = measure(key, [(p, p.number) for p in ur5_problems if p.number <= 20])
    if name in (PURE, DEFAULT):
        results.depths[key] = [penetration.of_arm(t.path, t.problem) for t in trials if t.history]


@pytest.mark.parametrize("backend", penetration.SAMPLED_BACKENDS)
def test_penetration_of_sampled_checkers(results, backend):
    world, radius, step = problems.boxes(), penetration.PROBE_RADIUS, penetration.PROBE_STEP
    if backend == "PyBullet":
        pytest.importorskip("pybullet")
    depths = []
    with penetration.SAMPLED_BACKENDS[backend](world.checker.shapes) as checker:
        for seed in range(results.size.anytime_seeds):
            planner = AITStar(seed=seed, batches=4)
            result = planner.plan(world.start, world.goal, bounds=world.bounds, checker=checker)
            assert result.solved
            depths.append(penetration.into_boxes(result.path, world, radius, step))
    edges = f"{backend}, {radius * 1000:g} mm ball"
    edges += f", {checker.resolution * 1000:g} mm steps" if checker.resolution else ", certified"
    results.depths[Key(world.scene, "four batches", DEFAULT, edges)] = depths
    assert max(depths) <= step / 2


def test_instruction_sets_beside_the_scalar_kernels(results, ur5_problems):
    planner = AITStar(batches=3)
    queries = [problem for problem in ur5_problems if problem.number <= 20]
    widest, paths, seconds = _native.simd_level(), {}, {}
    try:
        for level in _native.simd_levels():
            _native.use_simd(level)
            paths[level], seconds[level] = [], []
            for p in queries:
                began = time.perf_counter()
                result = planner.plan(p.start, p.goal, bounds=p.bounds, checker=p.checker)
                seconds[level].append(time.perf_counter() - began)
                paths[level].append(result.path)
    finally:
        _native.use_simd(widest)
    assert any(len(path) > 2 for path in paths["scalar"]), "no search took place"
    for level in paths:
        same = sum(map(np.array_equal, paths[level], paths["scalar"]))
        median_ms = 1000 * quantile(seconds[level], 0.5)
        results.widths[level] = Width(len(queries), len(queries) - same, median_ms)
