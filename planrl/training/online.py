"""The online stage: lines 7 to 24 of the paper's Algorithm 1."""

from collections.abc import Iterator

import gymnasium as gym

from planrl.agents import Decision, Policy
from planrl.networks.lesson import Batch
from planrl.training.collection import Step, collect
from planrl.training.learners import InlineLearner


def learn_online(
    env: gym.Env, learner: InlineLearner, bc: Policy | None, seeds: range, device: str
) -> Iterator[Step]:
    """Act and learn until `env` has spent its budget. Yields each step.

    Navigation (lines 9 to 13) happens inside `env`, so only interaction steps arrive here.
    """

    def act(observations: Batch) -> Decision:
        observations = {key: row.to(device) for key, row in observations.items()}
        if bc is not None and not learner.replay.ready:
            return bc.act(observations, explore=True)
        return learner.act(observations)

    inputs = list(dict.fromkeys(learner.agent.inputs + (bc.inputs if bc else ())))
    interaction_steps = 0
    for step in collect(env, act, inputs, seeds):
        if step.episode is not None:
            learner.store(step.episode)
        interaction_steps += step.interacted
        if step.interacted and interaction_steps % learner.agent.update_every == 0:
            learner.update()
        yield step
