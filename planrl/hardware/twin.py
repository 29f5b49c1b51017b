"""The simulated cell."""

from collections.abc import Iterable

import mujoco
import numpy as np

from planrl.hardware.cell import Cell
from planrl.hardware.kinematics import STROKE, hand_position
from planrl.hardware.rig import PERIOD, PLAIN, Abilities, Layout, Reading
from planrl.hardware.safety import Envelope, presses
from planrl.hardware.twin_model import BLOCK_HALF_SIZE, OBJECT_HALF_SIZE, TIME_STEP, build_model
from planrl.rendering import Renderer
from planrl.rendering.depth_noise import with_errors

_SUBSTEPS = 4
"""Physics steps between the servo's targets."""
_TARGETS = round(PERIOD / TIME_STEP / _SUBSTEPS)


class Twin:
    """A `Rig` in MuJoCo that runs as fast as it can, and sets out its own objects.

    Its steps keep the same limits as a real arm's. Lighting changes with each layout, and frames
    carry sensor noise.

    Args:
        cameras: Any of `"wrist"` and `"environment"`.
        size: The frames' height and width in pixels.
        with_block: Whether the scene is `pick-and-place`'s, or `lift`'s.
    """

    def __init__(
        self,
        cell: Cell,
        cameras: Iterable[str],
        size: int,
        with_block: bool,
        abilities: Abilities = PLAIN,
    ) -> None:
        self._cell, self._depth = cell, abilities.depth
        self.envelope = Envelope(cell, turns=abilities.turns)
        self.model = build_model(cell, with_block)
        self.data = mujoco.MjData(self.model)
        thin = not self._depth  # Depth would show how far that moves the links' surfaces.
        self._renderers = {name: Renderer(self.model, name, size, thin=thin) for name in cameras}
        self._hand = [self.model.body(name).id for name in ("wrist 3", "left", "right")]
        self.commanded: np.ndarray
        self.move(self.envelope.home[None])
        self.arrange(Layout("", (*cell.toy, 0.0), cell.place[:2] if with_block else None, seed=0))

    @property
    def joints(self) -> np.ndarray:
        return self.data.qpos[:6].copy()

    @property
    def opening(self) -> float:
        return float(np.clip(self.data.qpos[6:8].sum() / STROKE, 0, 1))

    @property
    def force(self) -> np.ndarray:
        mujoco.mj_rnePostConstraint(self.model, self.data)
        return self.data.cfrc_ext[self._hand, 3:].sum(axis=0)

    @property
    def object_position(self) -> np.ndarray:
        """The truth, `[3]` in metres, for scripts and tests."""
        return self.data.qpos[8:11].copy()

    def frame(self, camera: str) -> np.ndarray:
        return self._noisy(self._renderers[camera].render(self.data))

    def frame_with_depth(self, camera: Renderer) -> tuple[np.ndarray, np.ndarray]:
        """Return the colours, and the depths `[H, W]` with a stereo camera's errors."""
        colour, depth = camera.rgbd(self.data)
        return self._noisy(colour), with_errors(depth, self._rng)

    def drive(self, joints: np.ndarray, opening: float, steps: int) -> None:
        """Let physics steps pass, while the servos chase `joints` `[6]` whatever is in the way."""
        self.data.ctrl[:6], self.data.ctrl[6:] = joints, opening * STROKE / 2
        mujoco.mj_step(self.model, self.data, steps)

    def read(self) -> Reading:
        frames = {}
        for camera, renderer in self._renderers.items():
            if self._depth:
                frames[camera], depth = self.frame_with_depth(renderer)
                frames[f"{camera}_depth"] = depth[..., None]
            else:
                frames[camera] = self.frame(camera)
        return Reading(self.joints, self.opening, self.force, frames)

    def step(self, joints: np.ndarray, opening: float) -> Reading:
        hand, yaw = hand_position(self.commanded), self.envelope.yaw(self.commanded)
        hands, targets = self.envelope.step(hand, joints, yaw=yaw)
        going = len(hands) > 0
        end, last_yaw = (hands[-1], self.envelope.yaw(targets[-1])) if going else (hand, yaw)
        way = np.linspace(hand, end, _TARGETS + 1), np.linspace(yaw, last_yaw, _TARGETS + 1)
        for target in self._cell.joints(*way)[1:]:
            if going := going and not presses(self.force, end - hand, last_yaw - yaw):
                self.commanded = target
            self.drive(self.commanded, opening, _SUBSTEPS)
        return self.read()

    def move(self, path: np.ndarray) -> None:
        self.commanded = path[-1]
        self.data.qpos[:8] = self.data.ctrl[:] = (*path[-1], STROKE / 2, STROKE / 2)
        self.data.qvel[:8] = 0

    def arrange(self, layout: Layout) -> None:
        model, data, table = self.model, self.data, self._cell.table
        x, y, turn = layout.object
        data.qpos[8:] = x, y, table + OBJECT_HALF_SIZE, np.cos(turn / 2), 0, 0, np.sin(turn / 2)
        data.qvel[:] = data.qacc_warmstart[:] = 0
        if layout.goal is not None:
            data.mocap_pos[0] = (*layout.goal, table + BLOCK_HALF_SIZE[2])
        self._rng = np.random.default_rng(layout.seed)
        model.light("lamp").diffuse = self._rng.uniform(0.4, 0.6)
        mujoco.mj_forward(model, data)

    def close(self) -> None:
        for renderer in self._renderers.values():
            renderer.close()

    def _noisy(self, image: np.ndarray) -> np.ndarray:
        noise = self._rng.integers(-3, 4, image.shape, np.int16)
        return (image + noise).clip(0, 255).astype(np.uint8)
