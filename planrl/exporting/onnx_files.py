"""Writing a run's graph and its description, once ONNX Runtime agrees with the run itself."""

import json
import logging
import warnings
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import torch

from planrl.abilities import Fitted, is_privileged
from planrl.errors import InputError
from planrl.exporting.graph import Graph
from planrl.exporting.runner import BESIDE, FORMAT, MEMORY, NEXT_MEMORY
from planrl.extras import require
from planrl.files import check_free, creating
from planrl.observations import Observation, is_camera
from planrl.runs.loading import load_system
from planrl.runs.policies import TrainedPolicy
from planrl.training.progress import progress_bar
from planrl.training.system import System

OPSET = 18
TOLERANCE = 1e-4
TRIAL_FRAMES = 12
_READERS = ("encoder", "bc_encoder", "bc", "agent")

_MEANINGS = {
    "proprio": "The hand's x, y and z in metres in the robot's base frame, and the gripper's "
    "opening from 0 (closed) to 1 (open).",
    "orientation": "The hand's quaternion (x, y, z, w) in the robot's base frame.",
    "objects": "Each object's position in metres and quaternion (x, y, z, w), in the base frame.",
    **dict.fromkeys(
        ("stage", "attempt", "target", "shown_action"), "As planrl's StageTracker gives it."
    ),
    "holding": "1 while something blocks the fingers, else 0.",
    MEMORY: f"Zeros at an episode's start, and after that the previous frame's {NEXT_MEMORY}.",
    NEXT_MEMORY: f"The next frame's {MEMORY}.",
    "action": "The agent's, for the interaction mode, from -1 to 1: moves along x, y and z in "
    "units of reach_metres; if the hand can turn, a rotation vector in units of turn_radians; and "
    "the gripper from open (-1) to closed (1).",
    "points": "The tracked points in metres in the robot's base frame. The first is the object.",
    "interaction": "ModeNet's probability that it is time to interact.",
    "waypoint": "Where the hand should go, in metres in the robot's base frame. With stages, its "
    "quaternion follows.",
}
_FRAME = (
    "The camera's frame as it comes: rows from the top, then columns, then red, green and blue."
)


def export_run(
    folder: str | Path, out: str | Path | None = None, *, navigation: bool = True
) -> Path:
    """Write `policy.onnx` and `policy.json` to a new folder, and return it.

    Args:
        out: By default `export/` in the run's folder.
        navigation: Whether the graph also gives ModeNet's and NavNet's outputs.
    """
    for module in ("onnx", "onnxscript", "onnxruntime"):
        require(module, extra="export")
    out = (Path(folder, "export") if out is None else Path(out)).expanduser()
    check_free(out)
    system = load_system(folder)
    embodiment, frames = system.interface.embodiment, _trial_frames(system)
    policy = TrainedPolicy(system, None)
    actions = [policy(*frame) for frame in frames]
    # Poses and stages are no networks. They run beside the graph, and give it inputs.
    beside = {key: part for key, part in system.parts.items() if _runs_beside(key, part)}
    (perceiver := system.perceiver(beside)).reset()
    feeds = [perceiver(observation, info.get("truth")) for observation, info in frames]
    observations = {
        key: feeds[0][key] for key in feeds[0] if key not in perceiver.annotation_shapes
    }
    if "perception" in system.fitted():  # Its frames and boxes are of no use to the graph.
        read = {
            key for node in _READERS if node in system.parts for key in system.parts[node].inputs
        }
        feeds = [{key: feed[key] for key in feed if key in read} for feed in feeds]
    elif "perception" in beside:
        observations["objects"] = feeds[0]["objects"]
    graph, inputs = Graph(system, list(feeds[0]), navigation), dict(feeds[0])
    if graph.memory_shape:
        inputs[MEMORY] = np.zeros(graph.memory_shape, np.float32)

    with progress_bar("export", 2, "stage", leave=False) as bar:
        model, outputs = _convert(graph, inputs)
        bar.update()
        difference = _compare(model.SerializeToString(), inputs, feeds, actions)
    recipe = system.recipe
    navigates = "waypoint" in outputs or "waypoint" in perceiver.annotation_shapes
    description: dict[str, Any] = {
        "format": FORMAT,
        "recipe": recipe.name,
        "task": recipe.task,
        "seed": recipe.seed,
        "observations": _describe(observations),
        "inputs": _describe(inputs),
        "outputs": _describe(outputs),
        "reach_metres": embodiment.reach,
        "turn_radians": embodiment.turn,
        "embodiment": asdict(embodiment),
        **{key: recipe.nodes[key] if key in system.fitted() else None for key in BESIDE},
        "navigator": recipe.nodes["navigator"] if navigates else None,
        "planner": recipe.nodes["planner"],
        "largest_difference": difference,
        "opset": OPSET,
        "versions": {name: version(name) for name in ("planrl", "torch", "onnxruntime")},
    }
    text = json.dumps(description, indent=2) + "\n"
    model.metadata_props.add(key="planrl", value=text)
    with creating(out) as partial:
        partial.mkdir()
        (partial / "policy.onnx").write_bytes(model.SerializeToString())
        (partial / "policy.json").write_text(text, "utf-8")
        for key, part in system.fitted().items():
            stored = {name: np.ascontiguousarray(array) for name, array in part.arrays().items()}
            (partial / f"{key}.safetensors").write_bytes(safetensors.numpy.save(stored))
    return out


def _runs_beside(key: str, part: object) -> bool:
    return key in BESIDE and (isinstance(part, Fitted) or is_privileged(part))


def _trial_frames(system: System) -> list[tuple[Observation, dict[str, Any]]]:
    """Return the observations and infos that a simulated episode starts with; or noise, as a real
    robot must not move."""
    spaces = system.interface.observation_space
    if system.real:
        spaces.seed(0)
        return [(spaces.sample(), {}) for _ in range(TRIAL_FRAMES)]
    with system.make_env() as env:
        env.action_space.seed(0)
        frames = [env.reset(seed=0)]
        frames += [env.step(env.action_space.sample())[::4] for _ in range(TRIAL_FRAMES - 1)]
    return [({key: frame[key] for key in spaces}, info) for frame, info in frames]


@torch.no_grad()
def _convert(graph: Graph, inputs: Observation) -> tuple[Any, dict[str, np.ndarray]]:
    """Return the ONNX model, and torch's outputs for these inputs."""
    example = tuple(map(torch.as_tensor, inputs.values()))
    # This also fills the networks' caches of constants, which tracing would fill with stand-ins.
    outputs = {key: value.numpy() for key, value in graph(*example).items()}
    for name in ("torch.onnx", "onnxscript"):  # They list operators that they skip, harmlessly.
        logging.getLogger(name).setLevel(logging.ERROR)
    names: dict[str, Any] = {"input_names": list(inputs), "output_names": list(outputs)}
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(graph, example, **names, opset_version=OPSET, verbose=False)
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(f"cannot export this run, as torch cannot convert it: {cause}") from error
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:  # Stack traces, with this computer's paths in them.
        del node.metadata_props[:]
    return model, outputs


def _compare(
    model: bytes, inputs: Observation, frames: Sequence[Observation], actions: Sequence[np.ndarray]
) -> float:
    """Return the largest difference between the graph's actions and the run's own, or refuse.

    A component from elsewhere may keep state, or branch in a way that tracing does not see.
    """
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    fed, differences = dict(inputs), []
    for frame, action in zip(frames, actions, strict=True):
        outputs = dict(zip(names, session.run(names, {**fed, **frame}), strict=True))
        if NEXT_MEMORY in outputs:
            fed[MEMORY] = outputs[NEXT_MEMORY]
        differences.append(np.abs(outputs["action"] - action).max())
    if not (largest := float(np.max(differences))) <= TOLERANCE:
        raise InputError(
            f"cannot export this run: the graph's actions differ from its own by {largest:.2g}, "
            "so some component keeps state or draws random numbers"
        )
    return largest


def _describe(arrays: Observation) -> dict[str, Any]:
    return {
        key: {
            "shape": list(array.shape),
            "dtype": array.dtype.name,
            "meaning": _MEANINGS.get(
                key, _FRAME if is_camera(array.shape) else "As the environment's."
            ),
        }
        for key, array in arrays.items()
    }
