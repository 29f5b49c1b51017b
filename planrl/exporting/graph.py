"""A run's networks as one function of tensors, whose memory is an input and an output."""

from typing import Any

import torch
from torch import Tensor, nn

from planrl.abilities import Fitted, Remembering
from planrl.agents import IBRL
from planrl.errors import InputError
from planrl.exporting.runner import NEXT_MEMORY
from planrl.modes import ModeNet, ResNetModeNet
from planrl.navigation.stage_rules import StageWaypoint
from planrl.networks.lesson import Batch
from planrl.perception import KeypointNet, StatePoints
from planrl.perception.poses import TruePoses
from planrl.training.system import FEATURES, System
from planrl.waypoints import ConvNavNet, NavNet

_WRITTEN_OUT = {
    "perception": (KeypointNet,),
    "modenet": (ModeNet, ResNetModeNet),
    "navnet": (NavNet, ConvNavNet),
}
"""Their protocols work on NumPy arrays, so the graph has to know each class's tensors."""


class Graph(nn.Module):
    """One frame in, and everything that the run's networks say about it out. There is no batch.

    Args:
        keys: The observation's keys, in the order in which `forward` takes them.
        navigation: Whether to include ModeNet and NavNet, if the run has them.

    Attributes:
        memory_shape: That of `forward`'s last input, or None if the run remembers nothing.
    """

    def __init__(self, system: System, keys: list[str], navigation: bool) -> None:
        super().__init__()
        left_out = ("planner",) if navigation else ("planner", "modenet", "navnet")
        parts = {key: part for key, part in system.parts.items() if key not in left_out}
        if isinstance(
            parts.get("perception"), StatePoints | TruePoses | Fitted
        ):  # Those are inputs.
            del parts["perception"]
        if parts.pop("stages", None) and isinstance(parts.get("navnet"), StageWaypoint):
            del parts["modenet"], parts["navnet"]  # The stages' own entries say the same.
        _check(parts, system)
        self.parts: Any = nn.ModuleDict(parts)
        self._keys, self._policy = keys, "agent" if "agent" in parts else "bc"
        remembers = "perception" in parts and parts["perception"].remember
        self.memory_shape = (parts["perception"].points, 4) if remembers else None
        self.eval()

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        seen = {key: value[None] for key, value in zip(self._keys, inputs, strict=False)}
        parts, outputs = self.parts, {}
        if "perception" in parts:
            points, errors = (output[0] for output in parts["perception"](seen))
            if self.memory_shape:
                points, outputs[NEXT_MEMORY] = self._remember(points, errors, inputs[-1])
            outputs["points"], seen["points"] = points, points[None]
        for key, entry in FEATURES.items():
            if key in parts:
                seen[entry] = parts[key](seen)
        if "modenet" in parts:
            outputs["interaction"] = self._probability(seen)
            outputs["waypoint"] = parts["navnet"](seen)[0]
        return {"action": parts[self._policy].act(seen).actions[0], **outputs}

    def _remember(self, points: Tensor, errors: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """As `KeypointNet.annotate`. The memory is each point's weighted sum, then its weight."""
        memory = memory + torch.cat([points, torch.ones_like(errors)], dim=1) / errors**2
        fixed = self.parts["perception"].placer.fixed[:, None]
        return torch.where(fixed, memory[:, :3] / memory[:, 3:], points), memory

    def _probability(self, seen: Batch) -> Tensor:
        logits = self.parts["modenet"](seen)
        return logits.sigmoid() if logits.dim() == 1 else logits.softmax(dim=1)[:, 1]


def _check(parts: dict[str, Any], system: System) -> None:
    for key, part in parts.items():
        cause = None
        if key in _WRITTEN_OUT and type(part) not in _WRITTEN_OUT[key]:
            cause = "it tracks its points in NumPy, outside any graph"
            if key != "perception":
                cause = "it is none of planrl's networks, so use --no-navigation"
        elif not isinstance(part, nn.Module):
            cause = "it is not a torch module"
        elif key.endswith("encoder") and isinstance(part, Remembering):
            cause = "it remembers earlier frames in a way of its own"
        elif isinstance(part, IBRL) and part.critics.members > 2:
            cause = "with more than two critics, it chooses its action by a random pair"
        if cause:
            name = (system.recipe.nodes[key] or {})["name"]
            raise InputError(f"cannot export {key} {name!r}: {cause}")
