"""Recording demonstrations on the real arm."""

from planrl.data.episode import Episode, EpisodeRecorder
from planrl.embodiment import OPEN, split_action
from planrl.envs.ur3e.env import UR3eEnv
from planrl.errors import InputError


def teleoperate(env: UR3eEnv) -> Episode | None:
    """Return one episode played with the leader, or None if the operator gave it up with Enter."""
    if env.take_over is None:
        raise InputError("demonstrations need a robot and a leader in the cell file")
    observation, _ = env.reset()
    if not env.take_over.engage(closure=0.0):
        return None
    recorder, gripper = EpisodeRecorder(observation), OPEN
    while True:
        # The leader's action replaces this one, which holds still.
        still = env.embodiment.action(gripper=gripper)
        observation, reward, terminated, truncated, info = env.step(still)
        if (action := info.get("executed_action")) is None:
            return None
        recorder.add(action, reward, observation)
        gripper = split_action(action).gripper
        if terminated or truncated:
            return recorder.finish(terminated)
