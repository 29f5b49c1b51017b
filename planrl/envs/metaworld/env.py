"""MetaWorld from a camera, with a 0/1 reward."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import numpy as np
from annotated_types import Interval

from planrl.data.episode import Episode
from planrl.datasets.states import Frame
from planrl.embodiment import CameraSpec, Embodiment
from planrl.envs.metaworld import replaying
from planrl.errors import unknown
from planrl.navigation import PlanningSpace
from planrl.navigation.hand_space import HandSpace
from planrl.observations import Observation, Truth
from planrl.poses import Pose

if TYPE_CHECKING:
    from planrl.rendering import Renderer

VIDEO_SIZE = 384
DETOUR = 30
"""The steps that a cluttered episode gets for its longer way, as a task with a wall does."""


class MetaWorldEnv(gym.Env[Any, np.ndarray]):
    """A MetaWorld task under the paper's protocol. An episode is a function of its seed alone.

    - Observation: `"image"`, `[size, size, 3]` uint8, and `"proprio"`, `[4]` float32.
    - Action: `[4]` in [-1, 1]. The first three move the hand by up to 2 cm along x, y and z; the
      last closes (1) or opens (-1) the gripper.
    - Reward: 1 on success, which terminates the episode. The time limit truncates it.
    - `info`: `"success"`, `"truth"` (see `planrl.observations.Truth`; its points and its objects
      are the object and the goal) and `"touched_obstacle"`, which is about the latest step.
    - `reset(options={"random_gripper": True})` draws the hand's start as well as the layout.

    Args:
        task: One of MetaWorld's 50, without `-v3`; or `assembly`, `box-close` or `coffee-push`
            followed by `-wall`.
        demonstration_seeds: The episodes that the scripted expert demonstrates in. Its first three
            successes decide the waypoint.
        size: The image's height and width in pixels.
        depth: Whether the camera measures depth, and the robot reports its links. The frame is
            then not mirrored, and the planner is told of no scenery.
        depth_errors: Whether that depth has a RealSense's noise, holes and smeared edges.
        variations: Whether to score `disturbed`, `restyled` and `cluttered` episodes too.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(
        self,
        task: str,
        demonstration_seeds: range = range(1 << 28),
        *,
        size: Annotated[int, Interval(ge=32, le=512)] = 96,
        depth: bool = False,
        depth_errors: bool = True,
        variations: bool = False,
    ) -> None:
        # Only now, so that checking a recipe loads no simulator.
        from planrl.envs.metaworld.approach import demonstrated_approach
        from planrl.envs.metaworld.scene import ACTION_REPEAT, CAMERA, make_scene
        from planrl.envs.metaworld.tasks import RIMS, TASKS
        from planrl.envs.sensors import Sensors
        from planrl.envs.variations import Variations
        from planrl.rendering import PinholeCamera

        if task not in TASKS:
            raise unknown("task", task, TASKS)
        self.task_name, self._task = task, TASKS[task]
        self._scene = scene = make_scene(self._task, cluttered=variations)
        self._sensors = self._variations = None
        if depth:
            self._sensors = Sensors(
                scene.model,
                {"image": CAMERA},
                size,
                scene.robot_bodies,
                scene.hand_shape(),
                errors=depth_errors,
                upside_down=True,
            )
        self.embodiment = Embodiment(
            reach=scene.action_scale * ACTION_REPEAT,
            rate=round(1 / (scene.dt * ACTION_REPEAT)),
            cameras=self._sensors.specs if self._sensors else (CameraSpec("image", size, size),),
            objects=("object", "goal"),
        )
        self.approach = demonstrated_approach(self._task.name, demonstration_seeds)
        self._view = PinholeCamera(scene.model, CAMERA, size)
        self._camera = None if depth else scene.camera(size, thin=True)
        self._video_camera: Renderer | None = None

        self.observation_space = gym.spaces.Dict(
            image=gym.spaces.Box(0, 255, (size, size, 3), np.uint8),
            proprio=gym.spaces.Box(-2.0, 2.0, (4,), np.float32),
        )
        if self._sensors:
            self.observation_space = gym.spaces.Dict(
                {**self.observation_space, **self._sensors.spaces}
            )
        self.action_space = gym.spaces.Box(-1.0, 1.0, (4,), np.float32)
        self.settings = {"objects": {}, "objects_gripper": {"random_gripper": True}}
        if variations:
            self._variations = Variations(
                scene.model,
                scene.data,
                tables=["tablelink"],
                loose=scene.free_bodies,
                cameras=[CAMERA],
                refresh=scene.refresh,
            )
            self.settings |= self._variations.settings
        self.planning_space: PlanningSpace = HandSpace(
            commanded=lambda: scene.data.mocap_pos[0],
            bounds=(scene.mocap_low.astype(float), scene.mocap_high.astype(float)),
            scenery=() if depth else RIMS + self._task.obstacles,
            max_step=scene.action_scale * ACTION_REPEAT,
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        options, scene = options or {}, self._scene
        if self._variations:
            self._variations.undo()
        scene.start_episode(
            self.np_random,
            random_start=bool(options.get("random_gripper")),
            aside=bool(options.get("cluttered")),
        )
        if self._sensors:
            self._sensors.seed(int(self.np_random.integers(1 << 63)))
        if self._variations:
            self._variations.begin(
                options, self.np_random, np.vstack([scene.state[:3], scene.points])
            )
        self._left = self._task.max_steps + DETOUR * bool(options.get("cluttered"))
        self._poser = self._scene.poser()
        return self.observe(), self._info(success=False)

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        outcome = self.advance(action)
        return self.observe(), *outcome

    def advance(self, action: np.ndarray) -> tuple[float, bool, bool, dict[str, Any]]:
        if np.shape(action) != (4,) or not np.isfinite(action).all():
            raise ValueError(f"an action is four finite numbers, not {action!r}")
        success = self._scene.advance(action)
        self._left -= 1
        if self._variations and not success and self._variations.step(self._scene.state[:3]):
            self._left = self._task.max_steps
        truncated = not success and self._left <= 0
        return float(success), success, truncated, self._info(success)

    def observe(self) -> Observation:
        proprio = self._scene.state[:4].astype(np.float32)
        if self._sensors:
            return {**self._sensors.observe(self._scene.data, Pose.at()), "proprio": proprio}
        assert self._camera is not None
        return {"image": self._frame(self._camera), "proprio": proprio}

    def skip_frames(self) -> None:
        if self._sensors:
            self._sensors.skip_frames()

    def expert_action(self) -> np.ndarray:
        return self._scene.expert_action()

    def recorded_hand(self, episode: Episode) -> Observation | None:
        """Return the hand in an episode's MetaWorld states, if it can be replayed from them."""
        return replaying.recorded_hand(self, episode)

    def replay(self, episode: Episode) -> Iterator[Frame]:
        """Yield the frames that an episode's actions give from its first state."""
        return replaying.replay(self, episode)

    @property
    def forkable(self) -> bool:
        """Whether evaluation may play episodes in forks of this process."""
        from planrl.rendering.gl import survives_forking

        return survives_forking()

    @property
    def object_origin(self) -> np.ndarray | None:
        origin = self._poser.object_origin
        return origin if origin.size else None

    def place_joints(self, joints: np.ndarray) -> Truth:
        self._poser.place_joints(joints)
        self._scene.read_state()
        return self._truth()

    def place_object(self, shift: np.ndarray, turn: np.ndarray) -> Truth:
        self._poser.place_object(shift, turn)
        self._scene.read_state()
        return self._truth()

    def place_hand(self, position: np.ndarray, opening: float) -> Truth:
        self._poser.place_hand(position, opening, sag=self.np_random.random() ** 2)
        self._scene.read_state()
        return self._truth()

    def render(self) -> Any:
        """Return the camera's view in more detail, for people: `[384, 384, 3]` uint8."""
        if self._video_camera is None:
            self._video_camera = self._scene.camera(VIDEO_SIZE, thin=False)
        return self._frame(self._video_camera)

    def project(self, points: np.ndarray) -> np.ndarray:
        return self._view.project(self._scene.data, points) * (1, -1)

    def close(self) -> None:
        for camera in (self._camera, self._sensors, self._video_camera):
            if camera is not None:
                camera.close()

    def _frame(self, camera: "Renderer") -> np.ndarray:
        return camera.render(self._scene.data)[::-1].copy()  # MetaWorld's camera hangs upside down.

    def _info(self, success: bool) -> dict[str, Any]:
        touched = self._scene.touched_obstacle
        return {"success": success, "truth": self._truth(), "touched_obstacle": touched}

    def _truth(self) -> Truth:
        points = self._scene.points[[self.approach.target, 1]]
        return {
            "objects": self._scene.objects,
            "points": points,
            "pixels/image": self.project(points),
            "waypoint": points[0] + self.approach.waypoint,
            "path": points[0] + self.approach.path,
            "touching": self._scene.fingers_touch_object(),
        }
