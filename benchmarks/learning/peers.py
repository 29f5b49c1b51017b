"""Other libraries' TD3 at the size of ours. Each function returns one step to time."""

from functools import partial

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import TD3
from stable_baselines3.common.logger import Logger
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.data import LazyTensorStorage, ReplayBuffer
from torchrl.modules import ValueOperator
from torchrl.objectives import SoftUpdate, TD3Loss

FEATURES, ACTIONS, HIDDEN, BATCH, ROWS = 14, 4, 128, 128, 5000


def _normed_mlp(inputs, outputs):
    hidden = (nn.Linear(size, HIDDEN) for size in (inputs, HIDDEN))
    layers = (part for linear in hidden for part in (linear, nn.LayerNorm(HIDDEN), nn.ReLU()))
    return nn.Sequential(*layers, nn.Linear(HIDDEN, outputs))


class _Critic(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = _normed_mlp(FEATURES + ACTIONS, 1)

    def forward(self, features, actions):
        return self.body(torch.cat([features, actions], dim=-1))


def _torchrl_replay():
    ended = torch.zeros(ROWS, 1, dtype=torch.bool)
    after = {"features": torch.randn(ROWS, FEATURES), "reward": torch.rand(ROWS, 1)}
    rows = {"features": torch.randn(ROWS, FEATURES), "action": torch.rand(ROWS, ACTIONS)}
    replay = ReplayBuffer(storage=LazyTensorStorage(ROWS))
    replay.extend(TensorDict(rows | {"next": after | {"done": ended, "terminated": ended}}, [ROWS]))
    return replay


def torchrl_td3():
    """The same networks as ours, with fused Adam."""
    actor = nn.Sequential(_normed_mlp(FEATURES, ACTIONS), nn.Tanh())
    loss = TD3Loss(
        TensorDictModule(actor, ["features"], ["action"]),
        ValueOperator(_Critic(), in_keys=["features", "action"]),
        bounds=(-1, 1),
        loss_function="l2",
    )
    loss.make_value_estimator(gamma=0.98)
    targets = SoftUpdate(loss, tau=0.01)
    stages = [
        (part, torch.optim.Adam(weights.values(True, True), fused=True))
        for part, weights in [
            (loss.value_loss, loss.qvalue_network_params),
            (loss.actor_loss, loss.actor_network_params),
        ]
    ]
    batch = _torchrl_replay().sample(BATCH)

    def step():
        for part, optimizer in stages:
            optimizer.zero_grad()
            part(batch)[0].backward()
            optimizer.step()
        targets.step()

    return step


class _Spaces(gym.Env):
    observation_space = gym.spaces.Box(-np.inf, np.inf, (FEATURES,))
    action_space = gym.spaces.Box(-1, 1, (ACTIONS,))


def _stable_baselines3():
    model = TD3(
        "MlpPolicy",
        _Spaces(),
        buffer_size=ROWS,
        policy_delay=1,
        policy_kwargs={"net_arch": [HIDDEN, HIDDEN]},
        device="cpu",
    )
    model.set_logger(Logger(None, []))
    rng = np.random.default_rng(0)
    for _ in range(ROWS):
        before, after = rng.normal(size=(2, 1, FEATURES))
        action, reward = rng.random((1, ACTIONS)), rng.random(1)
        model.replay_buffer.add(before, after, action, reward, np.zeros(1), [{}])
    return model


def stable_baselines3_td3(layer_norm):
    """No policy delay, like ours. Its actor asks one critic, where ours asks both.

    Args:
        layer_norm: Whether to give its networks our LayerNorm, which it has no option for.
    """
    model = _stable_baselines3()
    for network in (model.actor, model.critic, model.actor_target, model.critic_target):
        for layers in network.children():
            if layer_norm and isinstance(layers, nn.Sequential):
                for place in (1, 4):
                    layers.insert(place, nn.LayerNorm(HIDDEN))
        network.optimizer = torch.optim.Adam(network.parameters())
    batch = model.replay_buffer.sample(BATCH)
    model.replay_buffer.sample = lambda *_, **__: batch  # Sampling is timed apart, for all.
    return lambda: model.train(gradient_steps=1, batch_size=BATCH)


SAMPLERS = {
    "TorchRL": lambda: partial(_torchrl_replay().sample, BATCH),
    "Stable-Baselines3": lambda: partial(_stable_baselines3().replay_buffer.sample, BATCH),
}
