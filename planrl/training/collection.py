"""Online steps through a TorchRL collector, within a budget of environment steps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from tensordict import TensorDict, TensorDictBase
from torchrl.collectors import Collector
from torchrl.data import Bounded, Categorical, Composite, Unbounded
from torchrl.envs import EnvBase

from planrl.agents import Decision
from planrl.data.episode import Episode, EpisodeRecorder
from planrl.networks.lesson import Batch


class StepBudget(gym.Wrapper):
    """Counts physical steps, from `env_steps` up to `limit`. Belongs inside `PlanThenInteract`.

    The episode that the budget cuts short is truncated, with `info["out_of_budget"]` set.
    """

    def __init__(self, env: gym.Env, limit: int, env_steps: int = 0) -> None:
        super().__init__(env)
        self.limit = limit
        self.env_steps = env_steps

    def step(self, action: np.ndarray) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.env_steps += 1
        cut = self.env_steps == self.limit and not (terminated or truncated)
        return observation, reward, terminated, truncated or cut, {**info, "out_of_budget": cut}


class Step(NamedTuple):
    """One step of the collector.

    Attributes:
        interacted: Whether the agent's action was carried out. If not, the episode had already
            ended in navigation.
        imitated: Whether that action came from imitation.
        taken_over: Whether a person's action was carried out in its place.
        episode: The episode that this step completed, if it did and had any interaction.
        success: How the episode ended, if it did and the budget did not cut it short.
        env_steps: The physical steps so far.
    """

    interacted: bool
    imitated: bool
    taken_over: bool
    episode: Episode | None
    success: bool | None
    env_steps: int


def collect(
    env: gym.Env, act: Callable[[Batch], Decision], inputs: Sequence[str], seeds: Iterable[int]
) -> Iterator[Step]:
    """Start an episode in an environment with a `StepBudget`, and return the steps of `act` until
    that is spent. Each later episode starts only when its first step is asked for.

    Args:
        inputs: The observation's keys that are given to `act` and recorded.
        seeds: One for each episode.
    """

    def policy(state: TensorDictBase) -> TensorDictBase:
        decision = act({key: state.get(key)[None] for key in inputs})
        return state.update(
            {"action": decision.actions[0].cpu(), "imitated": decision.imitated.cpu()}
        )

    collector = Collector(
        _TorchEnv(env, inputs, iter(seeds)),
        policy,
        frames_per_batch=1,
        trust_policy=True,
        track_traj_ids=False,
        use_buffers=False,
        auto_register_policy_transforms=False,
    )
    return _steps(collector, inputs, env.get_wrapper_attr("limit"))


def _steps(collector: Collector, inputs: Sequence[str], limit: int) -> Iterator[Step]:
    recorder = None
    try:
        for batch in collector:
            row = {key: value[0].numpy() for key, value in batch.items() if key != "next"}
            after = {key: value[0].numpy() for key, value in batch.get("next").items()}
            interacted, done = not after["skipped"].item(), after["ended"].item()
            episode = None
            if interacted:
                recorder = recorder or EpisodeRecorder({key: row[key] for key in inputs})
                observation = {key: after[key] for key in inputs}
                recorder.add(after["executed_action"], after["reward"].item(), observation)
                if done:
                    episode, recorder = recorder.finish(after["ended_in_success"].item()), None
            success = after["success"].item() if done and not after["out_of_budget"] else None
            env_steps = after["env_steps"].item()
            imitated, taken_over = row["imitated"].item(), after["taken_over"].item()
            yield Step(interacted, imitated, taken_over, episode, success, env_steps)
            if env_steps >= limit:
                return
            if done:
                collector.reset()
    finally:
        collector.shutdown()


class _TorchEnv(EnvBase):
    """A Gymnasium environment for TorchRL, seeded afresh for each episode.

    TorchRL's own wrapper would copy and check every entry of the observation, frames included, and
    takes a single seed. The end of an episode is not reported as `done`: the collector would start
    the next one at once, and move a robot before the last episode had been saved.
    """

    _FLAGS = ("success", "skipped", "out_of_budget", "taken_over", "ended", "ended_in_success")

    def __init__(self, env: gym.Env, inputs: Sequence[str], seeds: Iterator[int]) -> None:
        super().__init__(run_type_checks=False)
        self._gym, self._inputs, self._seeds = env, inputs, seeds
        spaces: Any = env.observation_space
        flag = Categorical(2, shape=(1,), dtype=torch.bool)
        self.observation_spec = Composite(
            {key: Unbounded(spaces[key].shape, dtype=_dtype(spaces[key])) for key in inputs}
            | {key: flag.clone() for key in self._FLAGS}
            | {"env_steps": Unbounded((1,), dtype=torch.long)}
            | {"executed_action": Unbounded(env.action_space.shape)}
        )
        self.action_spec = Bounded(-1, 1, env.action_space.shape)
        self.reward_spec = Unbounded((1,))

    def _reset(self, state: TensorDictBase | None, **kwargs: Any) -> TensorDict:
        observation, info = self._gym.reset(seed=next(self._seeds))
        packed = self._pack(observation, info)
        return packed.set("executed_action", self.action_spec.zero())

    def _step(self, state: TensorDictBase) -> TensorDict:
        observation, reward, terminated, truncated, info = self._gym.step(state["action"].numpy())
        info = {**info, "ended": terminated or truncated, "ended_in_success": terminated}
        info["taken_over"] = "executed_action" in info
        executed = torch.as_tensor(info.get("executed_action", state["action"]))
        packed = self._pack(observation, info, reward=float(reward))
        return packed.set("executed_action", executed)

    def _set_seed(self, seed: int | None) -> None:
        raise NotImplementedError("episodes take their seeds from the sequence given")

    def _pack(self, observation: Any, info: dict[str, Any], **scalars: Any) -> TensorDict:
        scalars |= {key: bool(info.get(key)) for key in self._FLAGS}
        scalars["done"] = scalars["terminated"] = False
        scalars["env_steps"] = self._gym.get_wrapper_attr("env_steps")
        return TensorDict(
            {key: torch.from_numpy(observation[key]) for key in self._inputs}
            | {key: torch.tensor([value]) for key, value in scalars.items()}
        )


def _dtype(space: gym.Space) -> torch.dtype:
    return torch.from_numpy(np.empty(0, space.dtype)).dtype
