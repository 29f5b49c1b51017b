import pytest
import torch
from foreign_env import words

import planrl
from planrl.agents import TD3
from planrl.data.replay import Replay
from planrl.networks.encoders import StoredFeatures
from planrl.runs import checkpoints
from planrl.runs.tensor_files import load_tensors

BRIEFLY = (*words(), "agent.batch_size=8", "agent.hidden=16")


@pytest.mark.parametrize(("follows", "loss"), [("lowest", -1.5), ("mean", -3)])
def test_the_actor_follows_the_lowest_critic_or_their_mean(follows, loss):
    agent = TD3(StoredFeatures("x", 1), 1, critics=3, actor_follows=follows)
    agent.critics.forward = lambda *_, frozen: torch.tensor([[1.0, 5], [2, 2], [3, 5]])
    assert agent.actor_loss(torch.zeros(2, 1), None) == loss


def test_rlpd_learns_from_half_demonstrations_without_bc_and_resumes(tiny_run, monkeypatch):
    shares, sample = [], Replay.sample

    def watched(replay, count):
        batch = sample(replay, count)
        shares.append(batch.successful.float().mean().item())
        return batch

    monkeypatch.setattr(Replay, "sample", watched)
    monkeypatch.setattr(checkpoints.Checkpointer, "due", True)
    whole = tiny_run("rlpd", *BRIEFLY, "steps=20")
    # Ten batches a step. The untrained agent's first episode fails, at its limit of 12 steps.
    assert shares == [1] * 110 + [0.5] * 90
    assert set(planrl.load_system(whole.path).networks()) == {"perception", "encoder", "agent"}

    resumed = planrl.resume(tiny_run("rlpd", *BRIEFLY, "steps=15", out="short").path, 20)
    assert len(shares) == 200 + 150 + 80
    weights = (load_tensors(run.checkpoint)[0] for run in (whole, resumed))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("word", ["demos=0", "replay.demonstrations=false"])
def test_a_share_of_no_demonstrations_is_refused(word):
    with pytest.raises(planrl.InputError, match="demonstration_share needs demos"):
        planrl.load_recipe("rlpd", [word])
