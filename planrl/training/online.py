"""The online stage: lines 7 to 24 of the paper's Algorithm 1."""

from collections.abc import Iterator

import gymnasium as gym

from planrl.agents import Decision, Policy
from planrl.networks.lesson import Batch
from planrl.training.collection import Step, collect
from planrl.training.learners import InlineLearner


def learn_online(
    env: gym.Env,
    learner: InlineLearner,
    bc: Policy | None,
    seeds: range,
    device: str,
    interaction_steps: int = 0,
) -> Iterator[Step]:
    """Start the first episode, and return the steps that act and learn until `env` has spent its
    budget. Navigation (lines 9 to 13) happens inside `env`, so only interaction steps arrive here.

    Args:
        interaction_steps: Those taken before, in a run that is resumed.
    """

    def act(observations: Batch) -> Decision:
        observations = {key: row.to(device) for key, row in observations.items()}
        if bc is not None and not learner.replay.ready:
            return bc.act(observations, explore=True)
        return learner.act(observations)

    def learn(step: Step) -> Step:
        nonlocal interaction_steps
        if step.episode is not None:
            learner.store(step.episode)
        interaction_steps += step.interacted
        if step.interacted and interaction_steps % learner.agent.update_every == 0:
            learner.update()
        return step

    inputs = list(dict.fromkeys(learner.agent.inputs + (bc.inputs if bc else ())))
    return map(learn, collect(env, act, inputs, seeds))
