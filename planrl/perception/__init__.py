"""Where things are, for ModeNet, NavNet, the stages and the agent's features."""

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from planrl.perception.features import KeypointFeatures
    from planrl.perception.keypoint_net import KeypointNet
    from planrl.perception.objects.tracker import ObjectTracker
    from planrl.perception.protocols import Perception, PointTracker
    from planrl.perception.state import StateFeatures, StatePoints
    from planrl.perception.tabletop import TabletopNet

__all__ = [
    "KeypointFeatures",
    "KeypointNet",
    "ObjectTracker",
    "Perception",
    "PointTracker",
    "StateFeatures",
    "StatePoints",
    "TabletopNet",
]

_HOMES = {
    "KeypointFeatures": "features",
    "KeypointNet": "keypoint_net",
    "ObjectTracker": "objects.tracker",
    "Perception": "protocols",
    "PointTracker": "protocols",
    "StateFeatures": "state",
    "StatePoints": "state",
    "TabletopNet": "tabletop",
}


def __getattr__(name: str) -> Any:
    # On first use, since `ObjectTracker` also runs where there is no torch.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return pkgutil.resolve_name(f"{__name__}.{_HOMES[name]}:{name}")
