"""The keypoint networks that ModeNet, NavNet and the agent's features share."""

from planrl.perception.features import KeypointFeatures
from planrl.perception.keypoint_net import KeypointNet
from planrl.perception.state import StateFeatures, StatePoints
from planrl.perception.tabletop import TabletopNet

Perception = KeypointNet | TabletopNet | StatePoints

__all__ = [
    "KeypointFeatures",
    "KeypointNet",
    "Perception",
    "StateFeatures",
    "StatePoints",
    "TabletopNet",
]
