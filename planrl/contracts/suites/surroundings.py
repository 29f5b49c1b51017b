"""The suites of environments and loggers."""

from pathlib import Path

import numpy as np
from gymnasium.utils.env_checker import check_env

from planrl.contracts.bench import Bench, Suite
from planrl.envs import Adapter
from planrl.navigation import PlanningSpace
from planrl.training.loggers import Logger


class EnvSuite(Suite):
    def test_it_passes_gymnasiums_checks(self, bench: Bench) -> None:
        check_env(bench.env, skip_render_check=True, skip_close_check=True)
        assert bench.env.observation_space["proprio"].shape == (4,)
        assert (bench.env.action_space.low == -1).all() and (bench.env.action_space.high == 1).all()
        assert isinstance(bench.env, Adapter)

    def test_it_can_be_planned_in(self, bench: Bench) -> None:
        env, space = bench.env, bench.env.planning_space
        assert isinstance(space, PlanningSpace)
        for seed in range(5):
            for options in env.settings.values():
                observation, info = env.reset(seed=seed, options=options)
                hand = observation["proprio"][:3]
                np.testing.assert_allclose(space.positions(space.state()[None])[0], hand, atol=0.02)
                assert space.checker(space.state()[None]).all()
                if "truth" in info:
                    assert space.checker(space.goals(info["truth"]["waypoint"])).any()
        target = space.state() + np.eye(len(space.state()))[2] * space.max_step
        assert env.step(space.action(target, -1))[4]["success"] is False
        np.testing.assert_allclose(space.state(), target, atol=1e-6)


class LoggerSuite(Suite):
    def test_it_takes_a_recipe_and_rows_with_gaps(self, bench: Bench, tmp_path: Path) -> None:
        logger = bench.build("logger")
        assert isinstance(logger, Logger)
        with logger.open(tmp_path, bench.recipe.to_dict()) as log:
            log.log_metrics({"critic_loss": 0.5}, step=500)
            log.log_metrics({"critic_loss": 0.25, "objects": 1.0}, step=1000)
