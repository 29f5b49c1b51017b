"""The suites of what acts and what it learns with."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor

from planrl.agents import Agent, Policy
from planrl.contracts.bench import ROWS, Bench, Suite
from planrl.data.episode import Episode
from planrl.networks.encoders import Encoder
from planrl.training.supervised import teach


def _inputs(component: Any, bench: Bench) -> dict[str, Tensor]:
    return {key: bench.rows[key] for key in component.inputs}


def _success(rows: dict[str, Tensor], bench: Bench) -> Episode:
    seen = {key: column.numpy() for key, column in rows.items()}
    actions = np.ones((ROWS - 1, bench.action_size), np.float32)
    return Episode(seen, actions, np.eye(ROWS - 1, dtype=np.float32)[-1], terminated=True)


def _check_acting(policy: Any, bench: Bench) -> Tensor:
    """Return a policy's actions, having checked them, and that its weights alone decide them."""
    own = _inputs(policy, bench)
    for explore in (True, False):
        actions, imitated = policy.act(own, explore=explore)
        assert (actions.shape, imitated.shape) == ((ROWS, bench.action_size), (ROWS,))
        assert actions.abs().max() <= 1
        assert not actions.requires_grad
    return actions


def _check_restoring(policy: Any, new: Any, bench: Bench) -> None:
    new.load_state_dict(policy.state_dict())
    found = []
    for each in (policy, new):
        with torch.random.fork_rng(devices=[]):  # An ensemble's members may be drawn at random.
            found.append(_check_acting(each, bench))
    assert torch.equal(*found)


class EncoderSuite(Suite):
    def test_it_reads_only_its_inputs_and_each_row_on_its_own(self, bench: Bench) -> None:
        encoder = bench.build("encoder")
        assert isinstance(encoder, Encoder)
        own = _inputs(encoder, bench)
        features = encoder(own)
        assert features.shape == (ROWS, encoder.size)
        alone = encoder({key: column[3:4] for key, column in own.items()})
        torch.testing.assert_close(alone[0], features[3], atol=1e-4, rtol=1e-3)

    def test_it_is_frozen_if_it_says_so(self, bench: Bench) -> None:
        encoder = bench.build("encoder")
        own = _inputs(encoder, bench)
        features = encoder(own)
        assert features.requires_grad != encoder.frozen
        assert not encoder.frozen or torch.equal(encoder.train()(own), features)


class PolicySuite(Suite):
    def test_it_acts_in_range_learns_and_restores(self, bench: Bench) -> None:
        policy = bench.build("bc")
        assert isinstance(policy, Policy)
        before = _check_acting(policy, bench)
        teach(policy, [_success(_inputs(policy, bench), bench)], "cpu")
        assert _check_acting(policy, bench).mean() > before.mean()
        _check_restoring(policy, bench.build("bc"), bench)


class AgentSuite(Suite):
    def test_it_explores_only_when_asked(self, bench: Bench) -> None:
        agent = bench.build("agent")
        assert isinstance(agent, Agent)
        own, found = _inputs(agent, bench), []
        for explore in (False, False, True):
            with torch.random.fork_rng(devices=[]):
                found.append(agent.act(own, explore=explore).actions)
        assert torch.equal(found[0], found[1])
        assert not torch.equal(found[0], found[2])

    def test_it_acts_in_range_learns_and_restores(self, bench: Bench) -> None:
        agent, replay = bench.build("agent"), bench.build("replay")
        untrained = copy.deepcopy(agent.state_dict())
        replay.add(agent.for_replay(_success(_inputs(agent, bench), bench)))
        for _ in range(3):
            assert all(loss.isfinite() for loss in agent.learn(replay.sample).values())
        assert any(not torch.equal(untrained[key], now) for key, now in agent.state_dict().items())
        _check_restoring(agent, bench.build("agent"), bench)


class ReplaySuite(Suite):
    def test_transitions_stay_within_an_episode_and_only_success_ends_them(
        self, bench: Bench
    ) -> None:
        replay = bench.build("replay")
        assert not replay.ready
        assert isinstance(replay.demonstrations, bool)
        for first, success in ((0, True), (100, False)):
            numbers = np.arange(first, first + 9, dtype=np.float32)[:, None]
            rewards = success * np.eye(8, dtype=np.float32)[-1]
            replay.add(Episode({"number": numbers}, numbers[:-1], rewards, success))
        batch = replay.sample(500)
        now, later = batch.observations["number"][:, 0], batch.next_observations["number"][:, 0]
        assert torch.equal(batch.actions[:, 0], now)
        assert ((later > now) & (later - now <= 8)).all()
        assert torch.equal(batch.successful, now < 100)
        assert torch.equal(batch.discounts == 0, later == 8)
        assert torch.equal(batch.rewards > 0, later == 8)

    def test_a_restored_one_gives_the_same_batches(self, bench: Bench) -> None:
        replay, restored, batches = bench.build("replay"), bench.build("replay"), []
        episode = _success({"proprio": bench.rows["proprio"]}, bench)
        replay.add_demonstrations([episode])
        assert replay.ready
        replay.add(episode)
        restored.load_state_dict(replay.state_dict())
        for each in (replay, restored):
            with torch.random.fork_rng(devices=[]):
                batches.append(each.sample(50)._asdict())
        torch.testing.assert_close(*batches)
