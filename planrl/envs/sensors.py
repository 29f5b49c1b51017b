"""What a robot in a MuJoCo scene can sense: calibrated cameras, and where its own links are."""

import copy
from collections.abc import Mapping

import gymnasium as gym
import mujoco
import numpy as np

from planrl.embodiment import CameraSpec
from planrl.envs.mujoco_shapes import link_boxes
from planrl.poses import Pose, from_quaternion
from planrl.rendering import Renderer
from planrl.rendering.depth_noise import with_errors
from planrl.solids import Solid

_ROLLED = Pose.at(turn=(0, 0, np.pi))
_Z_AHEAD = Pose.at(turn=(np.pi, 0, 0))
"""MuJoCo's cameras have y up and look along -z."""


class Sensors:
    """Gives the entries that `planrl.observations` lists for calibrated cameras.

    The cameras' poses are their calibration: where they were mounted when this was built. A camera
    that is knocked afterwards goes on reporting that.

    Args:
        cameras: MuJoCo's name for each, by its name in the observation.
        size: The frames' height and width in pixels.
        robot: `[nbody]` bool, the robot's bodies. With None the cameras measure no depth, and the
            links are not reported.
        hand: The open gripper and the wrist, in the hand's frame, if that is known.
        errors: Whether the depth has a real camera's errors.
        upside_down: Whether the cameras are mounted so. Their frames are then turned upright.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        cameras: Mapping[str, str],
        size: int,
        robot: np.ndarray | None,
        hand: Solid | None = None,
        *,
        errors: bool = True,
        upside_down: bool = False,
    ) -> None:
        self._errors, self._way = errors, -1 if upside_down else 1
        self._links = None if robot is None else link_boxes(model, robot)
        thin = True if robot is None else robot
        self._renderers = {
            name: Renderer(model, camera, size, thin=thin, translucency=False)
            for name, camera in cameras.items()
        }
        self._mounts = {}
        for name, renderer in self._renderers.items():
            camera = model.camera(renderer.id)
            mount = Pose(camera.pos.copy(), from_quaternion(np.roll(camera.quat, -1))) @ _Z_AHEAD
            self._mounts[name] = camera.bodyid.item(), mount @ _ROLLED if upside_down else mount
        self.specs = tuple(self._spec(name, size) for name in cameras)
        self._fixed = {} if hand is None else {"hand_shape": hand.as_rows().astype(np.float32)}
        shapes = {key: rows.shape for key, rows in self._fixed.items()}
        shapes |= {f"{name}_pose": (7,) for name in cameras}
        if self._links is not None:
            shapes["body"] = len(self._links[0]), 15
        self.spaces: dict[str, gym.Space] = {
            key: gym.spaces.Box(-np.inf, np.inf, shape, np.float32) for key, shape in shapes.items()
        }
        for name in cameras:
            self.spaces[name] = gym.spaces.Box(0, 255, (size, size, 3), np.uint8)
            if self._links is not None:
                depth = gym.spaces.Box(0, np.inf, (size, size, 1), np.float32)
                self.spaces[f"{name}_depth"] = depth
        self.seed(0)

    def seed(self, seed: int) -> None:
        """Fix the errors of the frames that follow."""
        self._seed, self._count, self._skips = seed, 0, False

    def skip_frames(self) -> None:
        """Let the next `observe` repeat the last one's frames."""
        self._skips = self._count > 0

    def observe(self, data: mujoco.MjData, base: Pose) -> dict[str, np.ndarray]:
        """Return the entries, given the robot's base frame in MuJoCo's world."""
        bodies = base.inverse() @ Pose(data.xpos, data.xmat.reshape(-1, 3, 3))
        entries = copy.deepcopy(self._fixed)
        if self._links is not None:
            links, boxes = self._links
            body = Solid(bodies[links] @ boxes.poses, boxes.half_sizes)
            entries["body"] = body.as_rows().astype(np.float32)
        for name, (parent, mount) in self._mounts.items():
            entries[f"{name}_pose"] = (bodies[parent] @ mount).as_vector()
        if not self._skips:
            self._frames = self._draw(data)
        self._count, self._skips = self._count + 1, False
        return entries | self._frames

    def close(self) -> None:
        for renderer in self._renderers.values():
            renderer.close()

    def _draw(self, data: mujoco.MjData) -> dict[str, np.ndarray]:
        # A frame's errors must not depend on which of the earlier ones were skipped.
        frames, rng = {}, np.random.default_rng([self._seed, self._count])
        upright = np.s_[:: self._way, :: self._way]
        for name, renderer in self._renderers.items():
            if self._links is None:
                colour = renderer.render(data)
            else:
                colour, depth = renderer.rgbd(data)
                depth = depth[upright]
                depth = with_errors(depth, rng) if self._errors else np.nan_to_num(depth, posinf=0)
                frames[f"{name}_depth"] = depth[..., None]
            frames[name] = np.ascontiguousarray(colour[upright])
        return frames

    def _spec(self, name: str, size: int) -> CameraSpec:
        matrix = self._renderers[name].intrinsics
        centre = matrix[:2, 2] if self._way == 1 else size - 1 - matrix[:2, 2]
        intrinsics = (*matrix.diagonal()[:2].tolist(), *centre.tolist())
        return CameraSpec(name, size, size, depth=self._links is not None, intrinsics=intrinsics)
