"""Frames of a MuJoCo environment from planrl's renderer, in place of its own slower ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import gymnasium as gym
import numpy as np

from planrl.embodiment import CameraSpec
from planrl.envs.gymnasium.entries import flatten
from planrl.errors import InputError, unknown
from planrl.poses import Pose

if TYPE_CHECKING:
    from planrl.envs.sensors import Sensors
    from planrl.rendering import Renderer


@runtime_checkable
class _Simulated(Protocol):
    model: Any
    data: Any


class DrawCameras(gym.ObservationWrapper):
    """Adds an upright `[size, size, 3]` uint8 frame of each camera, under the camera's name.

    The observation becomes a flat dict with dotted keys. Record demonstrations through this
    wrapper for a recipe that sets `env.draw`.

    Args:
        env: Has MuJoCo's `model` and `data` as attributes.
        cameras: Their names in the model.
        robot: The name of the robot's first body. With it the cameras are calibrated and measure
            depth, as a RealSense would, and the robot's links are added.
        calibrated: Whether the cameras' poses are added, in MuJoCo's world.

    Attributes:
        specs: Those of the cameras, if they are calibrated.
    """

    def __init__(
        self,
        env: gym.Env,
        cameras: Sequence[str],
        size: int = 96,
        robot: str | None = None,
        *,
        calibrated: bool = False,
    ) -> None:
        import mujoco

        super().__init__(env)
        scene = env.unwrapped
        if not (isinstance(scene, _Simulated) and isinstance(scene.model, mujoco.MjModel)):
            raise InputError("only an environment with MuJoCo's model and data can be drawn")
        self._scene, self._names, self._size, self._robot = scene, list(cameras), size, robot
        self._calibrated = calibrated or robot is not None
        self._renderers: dict[str, Renderer] = {}
        self._sensors: Sensors | None = None
        self._build()
        self.specs: Sequence[CameraSpec] = self._sensors.specs if self._sensors else ()
        frame = gym.spaces.Box(0, 255, (size, size, 3), np.uint8)
        added = self._sensors.spaces if self._sensors else dict.fromkeys(cameras, frame)
        self.observation_space = gym.spaces.Dict(flatten(env.observation_space) | added)

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        observation, info = self.env.reset(seed=seed, options=options)
        if self._scene.model is not self._model:  # Some compile a model for each layout.
            self._build()
        if self._sensors and seed is not None:
            self._sensors.seed(seed)
        return self.observation(observation), info

    def observation(self, observation: Any) -> dict[str, Any]:
        data = self._scene.data
        if self._sensors:
            return flatten(observation) | self._sensors.observe(data, Pose.at())
        return flatten(observation) | {n: each.render(data) for n, each in self._renderers.items()}

    def close(self) -> None:
        self._free()
        super().close()

    def _build(self) -> None:
        from planrl.envs.mujoco_shapes import subtree
        from planrl.envs.sensors import Sensors
        from planrl.rendering import Renderer

        self._free()
        self._model = model = self._scene.model
        if not self._calibrated:
            self._renderers = {n: Renderer(model, n, self._size, thin=True) for n in self._names}
            return
        bodies = [model.body(i).name for i in range(1, model.nbody)]
        if self._robot not in (None, *bodies):
            raise unknown("body", self._robot, filter(None, bodies))
        links = None if self._robot is None else subtree(model, self._robot)
        self._sensors = Sensors(model, {name: name for name in self._names}, self._size, links)

    def _free(self) -> None:
        for each in (*self._renderers.values(), self._sensors):
            if each is not None:
                each.close()
