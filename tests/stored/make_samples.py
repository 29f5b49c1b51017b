"""Write a sample of everything that this release stores, to a new folder.

    PYTHONPATH=tests python tests/stored/make_samples.py tests/stored/samples/VERSION

Samples stand for what users have on their disks, so never write one again: add a folder.
"""

import contextlib
import signal
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from dot_env import DotEnv
from stored.toy import COMPONENTS

import planrl
from planrl.envs.archive import Archive
from planrl.training.agent_stage import AgentStage

WORDS = (
    *("env=dot", "task=dot", "encoder=dot", "perception=null", "frames=expert", "held_out=null"),
    *("steps=560", "demos=10", "bc.hidden=16", "bc.updates=600", "bc.learning_rate=0.01"),
    *("agent.hidden=16", "agent.update_every=10", "evaluation.episodes=5", "evaluation.videos=0"),
)


class DotRobot(DotEnv):
    """Says what a real robot says of its steps."""

    commanded_hand = np.zeros(3)

    def step(self, action):
        *outcome, info = super().step(action)
        return *outcome, info | {"period": 1 / 6, "overrun": False, "frame_ages": {"image": 0.03}}


def stop_after_the_first_row(stage, step, every, count=AgentStage._count):
    count(stage, step, every)
    if step.env_steps == 501:
        signal.raise_signal(signal.SIGINT)


def main(folder):
    folder.mkdir(parents=True)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for kind, component in COMPONENTS.items():
        planrl.register(kind, "dot")(component)
    recipe = planrl.load_recipe("ibrl", WORDS)

    finished = planrl.train(recipe, folder / "finished")
    planrl.export_run(finished.path, folder / "export")
    stopping = mock.patch.object(AgentStage, "_count", stop_after_the_first_row)
    with stopping, contextlib.suppress(KeyboardInterrupt):
        planrl.train(recipe, folder / "stopped")
    for unread in (finished.curves, *folder.glob("*/.lock")):
        unread.unlink()

    planrl.generate_demonstrations(recipe, folder / "demonstrations.hdf5", 2)
    robot = Archive(DotRobot(), folder / "episodes", {"task": "dot"})
    for seed, effort in enumerate((1, 0)):  # A success, then a time-out.
        robot.reset(seed=seed)
        while not any(robot.step(effort * robot.unwrapped.expert_action())[2:4]):
            pass


if __name__ == "__main__":
    main(Path(sys.argv[1]))
