"""The suites of environments and loggers."""

import copy
import struct
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from planrl.abilities import Embodied
from planrl.contracts.bench import Bench, Suite
from planrl.contracts.suites.checks import varies
from planrl.embodiment import OPEN
from planrl.envs import Adapter
from planrl.navigation import PlanningSpace
from planrl.navigation.hand_space import HandSpace
from planrl.navigation.protocols import UpdatingSpace
from planrl.observations import Observation, hand_pose, hand_position
from planrl.training.loggers import Logger

# Rows by their step. The values are exact in float32 and in three decimals.
FIRST_ROWS = {500: {"critic_loss": 731.625}, 1000: {"critic_loss": 419.375, "objects": 0.875}}
RESUMED_ROWS = {1500: {"critic_loss": 263.125}}


class EnvSuite(Suite):
    def test_it_passes_gymnasiums_checks(self, bench: Bench) -> None:
        check_env(bench.env, skip_render_check=True, skip_close_check=True)
        assert bench.env.observation_space["proprio"].shape == (4,)
        assert (bench.env.action_space.low == -1).all() and (bench.env.action_space.high == 1).all()
        assert isinstance(bench.env, Adapter)

    def test_it_has_what_its_embodiment_declares(self, bench: Bench) -> None:
        body, (observation, info) = bench.embodiment, bench.scene.walk[0]
        if isinstance(bench.env, Embodied):
            assert bench.action_size == body.action_size, "its actions are not as declared"
        for camera in body.cameras:
            assert observation[camera.name].shape == (camera.height, camera.width, 3)
        assert body.turn is None or "orientation" in observation, "its hand turns unobserved"
        for seen in (observation, info.get("truth", {})):
            assert "objects" not in seen or seen["objects"].shape == (len(body.objects), 7)

    def test_it_can_be_planned_in(self, bench: Bench) -> None:
        env, space = bench.env, bench.env.planning_space
        assert isinstance(space, PlanningSpace)
        for seed in range(5):
            for options in env.settings.values():
                observation, info = _start(env, seed, options)
                hand = hand_position(observation)
                np.testing.assert_allclose(space.positions(space.state()[None])[0], hand, atol=0.02)
                assert space.checker(space.state()[None]).all()
                if "waypoint" in info.get("truth", {}):
                    assert space.checker(space.goals(info["truth"]["waypoint"])).any()
        target = space.state() + np.eye(len(space.state()))[2] * space.max_step
        assert env.step(space.action(target, OPEN))[4]["success"] is False
        # The state of any other is where its plan begins.
        if isinstance(space, HandSpace) or not isinstance(space, UpdatingSpace):
            np.testing.assert_allclose(space.state(), target, atol=1e-6)

    def test_its_observations_follow_its_actions(self, bench: Bench) -> None:
        env, space = bench.env, bench.env.planning_space
        first = copy.deepcopy(_start(env, seed=0)[0])
        target = start = space.state().copy()
        for _ in range(5):
            here = target if isinstance(space, UpdatingSpace) else space.state()
            target = here + np.eye(len(start))[2] * space.max_step
            last = env.step(space.action(target, OPEN))[0]
        ends = space.positions(np.array([start, target]))
        sent, moved = ends[1] - ends[0], hand_position(last) - hand_position(first)
        # A real hand lags behind its commands.
        assert moved @ sent > 0.25 * (sent @ sent), "the hand does not go where it is sent"
        cameras = [camera.name for camera in bench.embodiment.cameras]
        live = any(varies([first[key], last[key]]) for key in cameras)
        assert live or not cameras, "no camera shows that the hand has moved"

    def test_its_hand_turns_about_the_bases_axes_if_it_can(self, bench: Bench) -> None:
        env, body = bench.env, bench.embodiment
        if body.turn is None:
            return
        for axis in np.eye(3):
            ends = []
            for turn in (-axis / 4, axis / 4):  # Both ways, so that any drift cancels.
                env.reset(seed=0)
                steps = [env.step(body.action(turn=turn, gripper=OPEN)) for _ in range(4)]
                ends.append(hand_pose(steps[-1][0]))
            turned = ends[0].turn_to(ends[1]) / (2 * body.turn)
            # An arm's controller couples the axes, and is quicker about some than about others.
            follows = turned @ axis > 0.8 * np.linalg.norm(turned) and 0.4 < turned @ axis < 2.5
            assert follows, "the hand does not turn as it is told"


def _start(env: Any, seed: int, options: Any = None) -> tuple[Observation, dict[str, Any]]:
    """Begin an episode, and prepare its planning space for a plan that turns nothing."""
    observation, info = env.reset(seed=seed, options=options)
    if isinstance(env.planning_space, UpdatingSpace):
        env.planning_space.update(observation, hand_pose(observation))
    return observation, info


class LoggerSuite(Suite):
    def received(self, folder: Path) -> bytes:
        """Return all that the logger has stored for the run in `folder`: names and contents.

        Override this for a logger that sends its rows elsewhere or compresses them.
        """
        files = [path for path in folder.rglob("*") if path.is_file()]
        return b"\n".join(bytes(path.relative_to(folder)) + path.read_bytes() for path in files)

    def test_it_keeps_rows_with_gaps_and_those_of_a_resumed_run(
        self, bench: Bench, tmp_path: Path, capfd: pytest.CaptureFixture[str]
    ) -> None:
        for rows in (FIRST_ROWS, RESUMED_ROWS):
            logger = bench.build("logger")
            assert isinstance(logger, Logger)
            with logger.open(tmp_path, bench.recipe.to_dict()) as log:
                for step, row in rows.items():
                    log.log_metrics(dict(row), step=step)
        found = self.received(tmp_path) + "".join(capfd.readouterr()).encode()
        for step, row in (FIRST_ROWS | RESUMED_ROWS).items():
            for name, value in row.items():
                packed = [struct.pack(code, value) for code in ("<f", ">f", "<d", ">d")]
                kept = name.encode() in found and any(
                    form in found for form in (str(value).encode(), *packed)
                )
                assert kept, (
                    f"{name}={value} of step {step} was neither stored in the run's folder nor "
                    "printed; if rows go elsewhere, override received() to fetch them"
                )
