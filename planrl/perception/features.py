"""Features of the tracked points, as seen from the hand."""

from torch import Tensor, nn

from planrl.errors import InputError
from planrl.networks.lesson import Batch
from planrl.perception.keypoint_net import KeypointNet
from planrl.perception.state import StatePoints, seen_from_hand
from planrl.perception.tabletop import TabletopNet


class KeypointFeatures(nn.Module):
    """A frozen encoder: each tracked point relative to the hand, the hand's height and the gripper.

    Each offset appears twice, once linearly and once magnified within a few centimetres of zero.
    The paper's agent has neither position labels nor proprioception.
    """

    frozen = True
    inputs: tuple[str, ...] = ("points", "proprio")

    def __init__(self, perception: KeypointNet | TabletopNet | StatePoints) -> None:
        super().__init__()
        if not perception.points:
            raise InputError("no point is tracked, so there are no keypoint features")
        self.size = 6 * perception.points + 2

    def forward(self, observations: Batch) -> Tensor:
        return seen_from_hand(observations["points"], observations["proprio"])
