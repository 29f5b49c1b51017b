"""Features of the tracked points, as seen from the hand."""

import torch
from torch import Tensor, nn

from planrl.networks.lesson import Batch
from planrl.perception.keypoint_net import KeypointNet
from planrl.perception.tabletop import TabletopNet


class KeypointFeatures(nn.Module):
    """A frozen encoder: each tracked point relative to the hand, the hand's height and the gripper.

    Each offset appears twice, once linearly and once magnified within a few centimetres of zero.
    The paper's agent has neither position labels nor proprioception.
    """

    frozen = True
    inputs: tuple[str, ...] = ("points", "proprio")

    def __init__(self, perception: KeypointNet | TabletopNet) -> None:
        super().__init__()
        self.size = 6 * perception.points + 2

    def forward(self, observations: Batch) -> Tensor:
        proprio = observations["proprio"]
        offsets = (observations["points"] - proprio[:, None, :3]).flatten(1)
        height, opening = proprio[:, 2:3], proprio[:, 3:]
        return torch.cat(
            [8 * offsets, torch.tanh(30 * offsets), 10 * height - 1, 2 * opening - 1], 1
        )
