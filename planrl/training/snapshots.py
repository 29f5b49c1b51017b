"""One moment of an episode as JSON's types, for a page to draw. Lengths are in metres."""

import base64
import io
from collections.abc import Callable, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
from PIL import Image

from planrl.abilities import Filmable, missing_members
from planrl.embodiment import CameraSpec, Embodiment
from planrl.observations import Observation, gripper_opening, hand_pose, seen_shapes
from planrl.perception.objects.views import View
from planrl.poses import Pose
from planrl.solids import CORNERS, Solid

type Snapshot = dict[str, Any]

_CLOUD_SIDE = 112
"""About so many of a depth frame's rows are sent."""


@runtime_checkable
class _MayDraw(Protocol):
    draws_itself: bool


def snapshot(observation: Observation, embodiment: Embodiment) -> Snapshot:
    """Return the `cameras`, the robot's `links`, any tracked `objects`, and any `hand`."""
    links = Solid.from_rows(observation.get("body", np.empty((0, 15))))
    seen: Snapshot = {
        "cameras": [_camera(observation, each) for each in embodiment.cameras],
        "links": numbers(links.corners().swapaxes(0, 1)),
        "objects": numbers(_objects(observation)),
    }
    if "proprio" in observation:  # A Gymnasium environment need not name a hand.
        hand = hand_pose(observation)
        seen |= {"hand": numbers(hand.position), "opening": gripper_opening(observation).item()}
        seen["rotation"] = numbers(hand.rotation) if "orientation" in observation else None
    return seen


def picture(name: str, frame: np.ndarray, matrix: np.ndarray | None = None) -> Snapshot:
    """Return a frame `[H, W, 3]` uint8 with its `projection`, if that is known."""
    content = io.BytesIO()
    Image.fromarray(frame).save(content, "JPEG", quality=92, subsampling=0)
    return {
        "name": name,
        "jpeg": base64.b64encode(content.getvalue()).decode(),
        "matrix": None if matrix is None else matrix.tolist(),
    }


def projection(intrinsics: Sequence[float], pose: Pose) -> np.ndarray:
    """Return `[3, 4]`, which takes a position and a 1 to depth × (column, row, 1)."""
    (fx, fy, cx, cy), back = intrinsics, pose.inverse()
    lens = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    return lens @ np.column_stack([back.rotation, back.position])


def filmed(seen: Snapshot, env: Any) -> Snapshot:
    """Add a simulator's own picture to a snapshot that has none to draw into."""
    if any(each["matrix"] for each in seen["cameras"]) or missing_members(env, Filmable):
        return seen
    if (isinstance(env, _MayDraw) and not env.draws_itself) or (frame := env.render()) is None:
        return seen
    size = frame.shape[1::-1]
    matrix = _fitted(env.project, np.array(seen["hand"]), size) if "hand" in seen else None
    return seen | {"cameras": [picture("scene", frame, matrix), *seen["cameras"]]}


def _fitted(
    project: Callable[[np.ndarray], np.ndarray], near: np.ndarray, size: tuple[int, int]
) -> np.ndarray | None:
    """Return the `projection` that a `Filmable` shows near a point, by the direct linear
    transform; or None if it does not know its camera."""
    points = np.column_stack([near + 0.1 * CORNERS, np.ones(len(CORNERS))])
    pixels = (project(points[:, :3]) + 1) / 2 * size - 0.5
    if not np.isfinite(pixels).all():
        return None
    rows = np.concatenate([np.tile(np.eye(2), (len(points), 1, 1)), -pixels[..., None]], axis=2)
    equations = (rows[..., None] * points[:, None, None]).reshape(-1, 12)
    matrix = np.linalg.svd(equations)[2][-1].reshape(3, 4)
    scale = np.linalg.norm(matrix[2, :3]) * np.sign(matrix[2] @ points[0])
    return matrix / scale if abs(scale) > 1e-9 else None


def numbers(array: np.ndarray | Sequence) -> list:
    """Return nested lists, to a tenth of a millimetre. JSON has no NaN."""
    return np.nan_to_num(np.asarray(array, float)).round(4).tolist()


def _camera(observation: Observation, camera: CameraSpec) -> Snapshot:
    name, frame = camera.name, observation[camera.name]
    if not (camera.intrinsics and f"{name}_pose" in observation):
        return picture(name, frame)
    matrix = projection(camera.intrinsics, Pose.from_vector(observation[f"{name}_pose"]))
    if not camera.depth:
        return picture(name, frame, matrix)
    stride = max(1, camera.height // _CLOUD_SIDE)
    millimetres = 1000 * View.of(observation, camera).depth[::stride, ::stride]
    depth = base64.b64encode(millimetres.clip(0, 65_535).astype("<u2").tobytes()).decode()
    return picture(name, frame, matrix) | {"depth": depth, "stride": stride}


def _objects(observation: Observation) -> list[np.ndarray]:
    """Return the corners `[8, 3]` of a box around each. One of unknown shape gets a small one."""
    mark = 0.015 * CORNERS
    if "objects" not in observation:
        return [point + mark for point in observation.get("points", ())]
    poses, shapes = Pose.from_vector(observation["objects"]), seen_shapes(observation)
    if shapes is None:
        return [poses[index].apply(mark) for index in range(len(poses))]
    boxes = []
    for index, solid in enumerate(shapes.objects):
        points = solid.corners().reshape(-1, 3) if len(solid.poses) else mark
        boxes.append(poses[index].apply(np.where(CORNERS > 0, points.max(0), points.min(0))))
    return boxes
