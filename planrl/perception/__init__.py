"""The keypoint networks that ModeNet, NavNet and the agent's features share."""

from planrl.perception.features import KeypointFeatures
from planrl.perception.keypoint_net import KeypointNet
from planrl.perception.tabletop import TabletopNet

Perception = KeypointNet | TabletopNet

__all__ = ["KeypointFeatures", "KeypointNet", "Perception", "TabletopNet"]
