"""The figures that the planner is meant to reach, and whether a run reached them."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from .contenders import DEFAULT, OMPL_AIT, OMPL_BIT, OMPL_EIT, OURS, PURE
from .problems import WALL_GAP_OPTIMUM, WORLDS
from .results import UR5, UR5_SUBSET, Key, Results, first_ms, median_cost, solved

# How many times sooner than each peer pure AIT* should find its first path.
LEADS = {OMPL_AIT: 20, OMPL_EIT: 4, OMPL_BIT: 4}
PERCENT_ABOVE_OPTIMUM = {"wall-gap-4d": 2, "wall-gap-8d": 5}


class Target(NamedTuple):
    figure: str
    measured: float
    relation: Literal["≥", "≤", "<"]
    bound: float
    unit: str = ""

    @property
    def met(self) -> bool:
        value, bound = self.measured, self.bound
        return {"≥": value >= bound, "≤": value <= bound, "<": value < bound}[self.relation]


def targets(results: Results) -> dict[str, list[Target]]:
    return {
        "1. First path among boxes": list(_first_paths(results)),
        "2. Path length among boxes": list(_costs(results)),
        "3. MotionBenchMaker UR5": list(_ur5(results)),
        "4. Correctness": list(_correctness(results)),
    }


def _lead(results: Results, ours: Key, peer: str, edges: str) -> float:
    theirs = ours._replace(planner=peer, edges=edges)
    return first_ms(results.trials[theirs]) / first_ms(results.trials[ours])


def _first_paths(results: Results) -> Iterator[Target]:
    for world in WORLDS:
        for peer, bound in LEADS.items():
            lead = _lead(results, Key(world, "first path", PURE, "exact"), peer, "sampled")
            yield Target(f"{world}: pure AIT* sooner than {peer}", lead, "≥", bound, "×")


def _costs(results: Results) -> Iterator[Target]:
    for world in WORLDS:
        ours = results.trials[Key(world, "anytime", DEFAULT, "exact")]
        theirs = [results.trials[Key(world, "anytime", peer, "sampled")] for peer in LEADS]
        best = min(median_cost(trials, 0.1) for trials in theirs)
        figure = f"{world}: default after 5 ms, against OMPL's best after 100 ms"
        yield Target(figure, median_cost(ours, 0.005), "≤", best)
        if bound := PERCENT_ABOVE_OPTIMUM.get(world):
            excess = 100 * (median_cost(ours, 0.1) / WALL_GAP_OPTIMUM - 1)
            yield Target(f"{world}: default above the optimum at 100 ms", excess, "≤", bound, "%")


def _ur5(results: Results) -> Iterator[Target]:
    key = Key(UR5, "first path", PURE, "spheres")
    pure, warm = results.trials[key], results.trials[key._replace(planner=DEFAULT)]
    lead = _lead(results, key, OMPL_AIT, "spheres")
    cost = median_cost(results.trials[Key(UR5_SUBSET, "anytime", DEFAULT, "spheres")], 0.025)
    yield Target("pure AIT* solves within 500 ms", 100 * solved(pure) / len(pure), "≥", 95, "%")
    yield Target(f"pure AIT* sooner than {OMPL_AIT}", lead, "≥", 10, "×")
    yield Target("warm start solves within 500 ms", 100 * solved(warm) / len(warm), "≥", 99.5, "%")
    yield Target("warm start's first path", first_ms(warm), "<", 0.3, " ms")
    yield Target(f"{UR5_SUBSET}: warm start's path length after 25 ms", cost, "≤", 6)


def _correctness(results: Results) -> Iterator[Target]:
    depths = [
        depth
        for key, values in results.depths.items()
        if key.planner in OURS and key.edges == "exact"
        for depth in values
    ]
    entering = sum(depth > 0 for depth in depths)
    yield Target(f"paths that enter a box, of {len(depths)}", entering, "≤", 0)
    for name, width in results.widths.items():
        if name != "scalar":
            figure = f"{name}: paths that differ from the scalar kernels', of {width.paths}"
            yield Target(figure, width.differing, "≤", 0)
