"""The components that the stored samples name, beside planrl's own."""

import torch
from dot_env import DotEnv
from torch import nn


class DotFeatures(nn.Module):
    """Where the camera sees the dot, from the hand, in units of 5 cm."""

    frozen, inputs, size = True, ("image", "proprio"), 3

    def forward(self, observations):
        lit = observations["image"][..., 0] / 255
        places = (torch.arange(16) - 7.5) / 80
        x, y = lit.sum(1) @ places, lit.sum(2) @ places
        dot = torch.stack([x, y, torch.full_like(x, 0.1)], dim=1)
        return (dot - observations["proprio"][:, :3]) / 0.05


COMPONENTS = {"env": DotEnv, "encoder": DotFeatures}
"""Each is registered as `dot`."""
