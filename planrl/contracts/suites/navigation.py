"""The suites of the navigator and its three parts."""

import copy
from typing import Any

import numpy as np
import pytest

from planrl.contracts.bench import Bench, Suite
from planrl.envs import PlanThenInteract
from planrl.modes import ConstantMode
from planrl.navigation import ModeClassifier, WaypointPredictor
from planrl.observations import Observation, is_privileged
from planrl.planners import Box, Planner, PlanResult, PrimitiveChecker

START, GOAL = np.array([-0.3, 0, 0.1]), np.array([0.3, 0.1, 0.1])
BOUNDS = np.array([-0.5, -0.5, 0]), np.full(3, 0.5)


def answers(component: Any, question: str, bench: Bench) -> list[Any]:
    """Ask about the same frames in two episodes. The answers must agree, and the frames be kept."""
    found: list[list[Any]] = [[], []]
    for episode in found:
        component.reset()
        for observation, info in bench.scene.walk[:3]:
            given = {**observation, **info["truth"]} if is_privileged(component) else observation
            lent = copy.deepcopy(given)
            episode.append(copy.deepcopy(getattr(component, question)(lent)))
            np.testing.assert_equal(lent, given, "it changed the observation")
    np.testing.assert_equal(found[0], found[1], "it remembered something after reset()")
    return found[0]


class ModeClassifierSuite(Suite):
    def test_it_gives_probabilities_and_forgets_on_reset(self, bench: Bench) -> None:
        classifier = bench.trained("modenet")
        assert isinstance(classifier, ModeClassifier)
        for probability in answers(classifier, "probability", bench):
            assert isinstance(probability, float)
            assert 0 <= probability <= 1


class WaypointPredictorSuite(Suite):
    def test_it_gives_positions_in_metres_and_forgets_on_reset(self, bench: Bench) -> None:
        predictor = bench.trained("navnet")
        assert isinstance(predictor, WaypointPredictor)
        for waypoint in answers(predictor, "waypoint", bench):
            assert waypoint.shape == (3,)
            assert np.linalg.norm(waypoint) < 2


class PlannerSuite(Suite):
    def test_it_reaches_one_of_its_goals_through_free_space(self, bench: Bench) -> None:
        goals = np.array([GOAL, (0.3, 0.9, 0.1)])  # The second is out of bounds.
        result = self._plan(bench, goals, [])
        assert (result.solved, result.status) == (True, "solved")
        np.testing.assert_array_equal(result.path[[0, -1]], [START, GOAL])
        length = np.linalg.norm(np.diff(result.path, axis=0), axis=1).sum()
        assert result.cost == pytest.approx(length)

    def test_any_path_past_a_wall_is_free_and_within_bounds(self, bench: Bench) -> None:
        result = self._plan(bench, GOAL, [Box((-0.02, -1, -1), (0.02, 1, 0.3))])
        along = np.linspace(result.path[:-1], result.path[1:], 1000).reshape(-1, 3)
        assert not ((np.abs(along[:, 0]) < 0.019) & (along[:, 2] < 0.299)).any()
        assert ((result.path >= BOUNDS[0]) & (result.path <= BOUNDS[1])).all()

    def test_finding_no_path_is_a_result(self, bench: Bench) -> None:
        result = self._plan(bench, GOAL, [Box((-0.02, -1, -1), (0.02, 1, 1))])
        assert (result.solved, result.cost) == (False, np.inf)
        assert result.status != "solved"

    def _plan(self, bench: Bench, goal: np.ndarray, shapes: list[Box]) -> PlanResult:
        planner = bench.build("planner")
        assert isinstance(planner, Planner)
        return planner.plan(
            START.copy(), goal.copy(), bounds=BOUNDS, checker=PrimitiveChecker(shapes)
        )


class _Fixed:
    def __init__(self, position: np.ndarray) -> None:
        self._position = position

    def reset(self) -> None:
        pass

    def waypoint(self, observation: Observation) -> np.ndarray:
        return self._position


class NavigatorSuite(Suite):
    def test_it_takes_the_hand_to_the_waypoint_and_hands_over_each_time(self, bench: Bench) -> None:
        waypoint = bench.scene.walk[0][0]["proprio"][:3] + np.array([0.06, 0, -0.03])
        navigator = bench.build("navigator", classifier=ConstantMode(), predictor=_Fixed(waypoint))
        env = PlanThenInteract(bench.env, navigator)
        for _ in range(2):
            observation, _ = env.reset(seed=0)
            assert not navigator.navigating
            np.testing.assert_allclose(observation["proprio"][:3], waypoint, atol=0.02)
        assert navigator.events["arrival"] == 2
