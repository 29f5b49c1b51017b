"""Running an export on a robot's computer, which needs neither torch nor a simulator."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from planrl import registry
from planrl.config.signatures import parameters
from planrl.embodiment import Embodiment
from planrl.errors import InputError, check_format
from planrl.extras import require
from planrl.files import user_path
from planrl.hardware.faults import Fault
from planrl.navigation import PlanningSpace
from planrl.navigation.steering import Steering
from planrl.observations import Observation, checked

FORMAT = 1
MEMORY, NEXT_MEMORY = "memory", "next_memory"
BESIDE = ("perception", "stages")
"""The nodes that may run beside the graph. Each one's arrays are in a file of its name."""
_PLANNER = {"name": "ait-star"}
"""For an export that names none."""


class ExportedPolicy:
    """From an environment's own observations to its actions. Make one with `load_export`.

    It remembers what it has seen, so call it once for every frame, and `reset` it each episode.

    Attributes:
        navigator: Tells the current mode and the plan. None if the graph takes every step.
        latest: The latest observation, with all that perception and the graph have added.
    """

    def __init__(self, folder: Path, space: PlanningSpace | None) -> None:
        require("onnxruntime", extra="export")
        import onnxruntime

        self._about = about = _description(folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "policy.onnx", options)
        supplies: dict[str, Any] = {"seed": about.get("seed", 0)}
        if "embodiment" in about:
            supplies["embodiment"] = Embodiment.from_dict(about["embodiment"])
        self._annotators = []
        for key in filter(about.get, BESIDE):
            self._annotators.append(part := _build(key, about[key], supplies))
            part.load_arrays(safetensors.numpy.load_file(folder / f"{key}.safetensors"))
        self.navigator = self._steering = None
        if space is not None and about["navigator"]:
            supplies["planner"] = _build("planner", about.get("planner", _PLANNER), supplies)
            supplies["classifier"] = supplies["predictor"] = _Reader()
            self.navigator = _build("navigator", about["navigator"], supplies)
            real = "embodiment" in supplies and supplies["embodiment"].real
            self._steering = Steering(self.navigator, space, _no_path if real else None)
        self.reset()

    def reset(self) -> None:
        for part in (*self._annotators, self._steering):
            if part is not None:
                part.reset()
        memory = self._about["inputs"].get(MEMORY)
        self._memory = {MEMORY: np.zeros(memory["shape"], np.float32)} if memory else {}

    def __call__(self, observation: Observation) -> Any:
        """Return the action for the episode's next frame, or the planning space's command."""
        about = self._about
        expected = about.get("observations") or about["inputs"]
        forms = {key: (each["shape"], each["dtype"]) for key, each in expected.items()}
        seen = checked(observation, {key: forms[key] for key in forms if key != MEMORY})
        for annotator in self._annotators:
            seen = annotator.annotate(seen)
        feed = {key: {**seen, **self._memory}[key] for key in about["inputs"]}
        outputs = dict(zip(about["outputs"], self._session.run(None, feed), strict=True))
        if self._memory:
            self._memory = {MEMORY: outputs[NEXT_MEMORY]}
        self.latest = {**seen, **outputs}
        if self._steering is None:
            return outputs["action"]
        if (command := self._steering.command(self.latest)) is not None:
            return command
        self._steering.acted(outputs["action"])
        return outputs["action"]


def load_export(
    folder: str | Path, space: PlanningSpace | None = None, *, navigate: bool = True
) -> ExportedPolicy:
    """Return what `planrl export` wrote, as one function from observations to actions.

    Args:
        space: What the planner plans in, such as an environment's `planning_space`.
        navigate: False gives the graph's own actions at every step.
    """
    folder = user_path(folder)
    if navigate and space is None and _description(folder)["navigator"]:
        raise InputError(
            f"the export in {folder} navigates: give the space to plan in, or navigate=False"
        )
    return ExportedPolicy(folder, space if navigate else None)


class _Reader:
    """The mode classifier and the waypoint predictor: the graph or the stages have answered."""

    def reset(self) -> None:
        pass

    def probability(self, observation: Observation) -> float:
        if "interaction" in observation:
            return observation["interaction"].item()
        return float(observation["attempt"][1])

    def waypoint(self, observation: Observation) -> np.ndarray:
        return observation["waypoint"].astype(float)


def _description(folder: Path) -> dict[str, Any]:
    path = folder / "policy.json"
    try:
        about = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    check_format(path, about.get("format"), FORMAT)
    return about


def _build(kind: str, node: Mapping[str, Any], supplies: Mapping[str, Any]) -> Any:
    settings = dict(node)
    component = registry.lookup(kind, settings.pop("name"))
    return component(**{k: supplies[k] for k in parameters(component) if k in supplies}, **settings)


def _no_path(cause: str) -> None:
    raise Fault(cause)
