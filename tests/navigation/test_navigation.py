from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toys import START, TARGET, PointEnv, navigator

from planrl.envs import PlanThenInteract
from planrl.navigation.following import PathFollower
from planrl.solids import Solid

STAY = np.array([0, 0, 0, 1], np.float32)
WALL = ((0.1, -0.5, 0.0), (0.11, 0.5, 0.25))


def test_arrival_hands_over_even_if_the_classifier_never_does():
    env = PlanThenInteract(PointEnv(), navigator(0.0))
    observation, info = env.reset()
    assert observation["proprio"][:3] == pytest.approx(TARGET)
    assert info["env_steps"] == 10  # 20 cm at 2 cm a step.
    assert env.navigator.events == {"arrival": 1}
    assert [env.step(STAY).info["env_steps"] for _ in range(20)] == [1] * 20


def test_the_classifier_hands_over_before_arrival():
    env = PlanThenInteract(PointEnv(), navigator(0, 0, 0, 1))
    assert env.reset()[1]["env_steps"] == 4
    assert env.navigator.events == {"classifier": 1}


def test_a_flickering_classifier_neither_stalls_nor_opens_the_gripper():
    inner = PointEnv()
    env = PlanThenInteract(inner, navigator(*[0, 1] * 50))
    assert env.reset()[1]["env_steps"] == 10
    for _ in range(30):
        env.step(STAY)
    assert [step[3] for step in inner.trace] == [-1] * 10 + [1] * 30


def test_navigation_in_mid_episode_folds_into_one_transition_and_holds_the_gripper():
    inner = PointEnv(wins=lambda hand: hand[0] > 0.15)
    env = PlanThenInteract(inner, navigator(1, 1, 0, recall_frames=1))
    env.reset()
    _, reward, terminated, _, info = env.step(np.array([0, 0, 0, 0.5]))
    assert (reward, terminated, info["env_steps"], info["skipped"]) == (1, True, 8, False)
    assert [step[3] for step in inner.trace[1:]] == [0.5] * 8


@pytest.mark.parametrize(
    ("inner", "ending"),
    [
        (PointEnv(wins=lambda hand: hand[0] > 0.05), (1, True, False)),
        (PointEnv(limit=3), (0, False, True)),
    ],
)
def test_an_episode_that_ends_inside_reset_is_reported_and_not_retried(inner, ending):
    env = PlanThenInteract(inner, navigator(0))
    env.reset(seed=7)
    step = env.step(np.ones(4))
    assert (step[1:4], step.info["skipped"]) == (ending, True)
    assert (len(inner.trace), inner.seeds) == (3, [7])


def test_without_a_path_the_hand_stays_and_the_agent_takes_over():
    inner = PointEnv(scenery=[WALL])
    env = PlanThenInteract(inner, navigator(0, target=(0.105, 0, 0.1)))
    env.reset()
    assert (inner.trace, env.navigator.events) == ([], {"no_path": 1})


def test_navigation_goes_over_a_wall_within_the_step_limit():
    inner = PointEnv(scenery=[WALL])
    PlanThenInteract(inner, navigator(0)).reset()
    hands = np.array([START, *(step[:3] for step in inner.trace)])
    assert hands[-1] == pytest.approx(TARGET, abs=1e-6)
    assert np.linalg.norm(np.diff(hands, axis=0), axis=1).max() <= 0.02 + 1e-6
    swept = np.concatenate([np.linspace(a, b, 20) for a, b in pairwise(hands)])
    above_wall = swept[np.abs(swept[:, 0] - 0.105) < 0.055]
    assert above_wall[:, 2].min() > 0.25 + 0.045  # The fingertips clear it.


class SeesAWallLate(PointEnv):
    def _observe(self):
        seen = self.steps >= 2
        return super()._observe() | {
            "hand_shape": Solid.from_corners([((-0.01,) * 3, (0.01,) * 3)]).as_rows(),
            "obstacles": seen * np.reshape(WALL, (1, 6)),
            "object_boxes": np.zeros((0, 1, 6)),
            "changes": np.array([float(seen)]),
        }


def test_an_obstacle_that_comes_into_sight_gets_a_new_plan():
    inner = SeesAWallLate()
    PlanThenInteract(inner, navigator(0)).reset()
    hands = np.array([START, *(step[:3] for step in inner.trace)])
    assert hands[2] == pytest.approx((0.04, 0, 0.2)) and hands[-1] == pytest.approx(
        TARGET, abs=1e-6
    )
    assert hands[np.abs(hands[:, 0] - 0.105) < 0.015, 2].min() > 0.25 + 0.01 + 0.015


def test_a_waypoint_that_keeps_moving_away_is_given_up():
    env = PlanThenInteract(PointEnv(), navigator(0, max_steps=12))
    corners = iter([(0.4, 0, 0.2), (-0.4, 0, 0.2)] * 50)
    env.navigator.predictor.waypoint = lambda observation: np.array(next(corners))
    assert env.reset()[1]["env_steps"] == 12
    assert env.navigator.events == {"gave_up": 1}


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(*[st.floats(-1, 1)] * 3), min_size=2, max_size=5), st.floats(0.05, 1))
def test_following_visits_every_corner_and_so_cuts_none(corners, max_step):
    path = np.array(corners)
    follower, visited = PathFollower(path, max_step), [path[0]]
    while not follower.finished:
        visited.append(follower.advance())
    steps = np.linalg.norm(np.diff(visited, axis=0), axis=1)
    assert steps.max(initial=0) <= max_step + 1e-9
    assert steps.sum() == pytest.approx(np.linalg.norm(np.diff(path, axis=0), axis=1).sum())
