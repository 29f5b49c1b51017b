"""robosuite's tasks as a Gymnasium environment, with a 0/1 reward."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal

import gymnasium as gym
import numpy as np
from annotated_types import Interval

from planrl.data.episode import Episode, stack
from planrl.datasets.adapting.mismatch import Mismatch
from planrl.datasets.states import Frame, SimulatedEpisode
from planrl.embodiment import CameraSpec, Embodiment
from planrl.envs.mujoco_shapes import bounding_solid
from planrl.envs.robosuite.arm_model import arm_space
from planrl.envs.robosuite.env_args import check_env_args, env_args_of
from planrl.envs.robosuite.model_xml import write_model
from planrl.envs.robosuite.motions import Demonstrator
from planrl.envs.robosuite.replaying import visit_states
from planrl.envs.robosuite.scene import RATE, Scene
from planrl.envs.robosuite.scripts import SCRIPTS
from planrl.envs.robosuite.tasks import ROBOTS, TASKS
from planrl.envs.sensors import Sensors
from planrl.envs.variations import Variations
from planrl.errors import InputError, unknown
from planrl.navigation import PlanningSpace
from planrl.navigation.turning_space import TurningHandSpace
from planrl.observations import Observation
from planrl.poses import to_quaternion
from planrl.rendering import PinholeCamera, Renderer
from planrl.rendering.gl import survives_forking
from planrl.solids import Shapes

VIDEO_CAMERA, VIDEO_SIZE = "agentview", 384
_MARGIN, _HEADROOM = 0.1, 0.5
"""How far the workspace goes beyond the tables' edges, and above them, in metres."""


class RobosuiteEnv(gym.Env[Any, np.ndarray]):
    """A robosuite task with its own controller, layouts and success test.

    An episode is a function of its seed alone. Lengths are in metres, and poses are in the robot's
    base frame, whose z is up.

    - Observation: `"proprio"`, `[4]` float32: the point between the finger pads, and the gripper's
      opening from 0 to 1. `"orientation"`, `[4]` float32: the hand's quaternion (x, y, z, w). Its
      z points out along the fingers, which close along its x. For each camera, an upright
      `[size, size, 3]` uint8 frame under its name.
    - Action: `[7]` in [-1, 1], robosuite's OSC_POSE: a move, a rotation vector, and the gripper,
      which 1 closes.
    - Reward: 1 on success, which terminates the episode. The time limit truncates it.
    - `info`: `"success"`; `"truth"`, whose `"objects"` are `[K, 7]` float32 poses; and
      `"touched_obstacle"`: whether in this step the robot, or what it grasped with both fingers,
      touched another object or any scenery but the table top.

    Args:
        task: `robosuite-` and then `lift`, `can`, `stack`, `square`, `door`, `nut-assembly` or
            `tool-hang`.
        robot: `Panda` or `UR5e`.
        cameras: robosuite's names for them, such as `agentview` and `robot0_eye_in_hand`. With
            `depth` or `calibrated`, none stands for `agentview`.
        size: The frames' height and width in pixels.
        planning: Whether navigation keeps only the hand clear, or plans all the arm's joints.
        calibrated: Whether the cameras report their poses, and the hand its shape.
        depth: Whether they also measure depth, and the robot reports its links.
        depth_errors: Whether that depth has a RealSense's noise, holes and smeared edges.
        variations: Whether to score `disturbed`, `restyled` and `cluttered` episodes too.

    Attributes:
        workspace: The lowest and the highest position of the hand, `[3]` each.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012
    render_mode = "rgb_array"

    def __init__(
        self,
        task: str,
        *,
        robot: str = "Panda",
        cameras: tuple[str, ...] = (),
        size: Annotated[int, Interval(ge=32, le=512)] = 96,
        planning: Literal["hand", "arm"] = "hand",
        calibrated: bool = False,
        depth: bool = False,
        depth_errors: bool = True,
        variations: bool = False,
    ) -> None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        if robot not in ROBOTS:
            raise unknown("robot", robot, ROBOTS)
        if isinstance(cameras, str) or len(set(cameras)) < len(cameras):
            raise InputError(f"cameras is a list of different names, not {cameras!r}")
        self.task_name, self._task = task, TASKS[task]
        self._scene = scene = Scene(self._task, robot, cluttered=variations)
        self._sensors = self._variations = None
        mounted = tuple(cameras) or (VIDEO_CAMERA,)
        if depth or calibrated:
            names, links = {name: name for name in mounted}, scene.robot_bodies if depth else None
            self._sensors = Sensors(
                scene.model, names, size, links, scene.hand_shape, errors=depth_errors
            )
            cameras = ()
        self._cameras = {name: Renderer(scene.model, name, size, thin=True) for name in cameras}
        self._view = PinholeCamera(scene.model, VIDEO_CAMERA, VIDEO_SIZE)
        self._video_camera: Renderer | None = None

        self.embodiment = Embodiment(
            reach=scene.robot.reach,
            turn=scene.robot.turn,
            rate=RATE,
            cameras=self._sensors.specs
            if self._sensors
            else tuple(CameraSpec(name, size, size) for name in cameras),
            objects=tuple(self._task.objects),
        )
        frame = gym.spaces.Box(0, 255, (size, size, 3), np.uint8)
        self.observation_space = gym.spaces.Dict(
            self._sensors.spaces if self._sensors else dict.fromkeys(cameras, frame),
            proprio=gym.spaces.Box(-2.0, 2.0, (4,), np.float32),
            orientation=gym.spaces.Box(-1.0, 1.0, (4,), np.float32),
        )
        self.action_space = gym.spaces.Box(-1.0, 1.0, (7,), np.float32)
        self.settings: dict[str, dict[str, Any]] = {"objects": {}}
        if variations:
            free = scene.model.body_dofnum[scene.object_roots] == 6
            self._variations = Variations(
                scene.model,
                scene.data,
                tables=self._task.tables,
                loose=np.compress(free, scene.object_roots).tolist(),
                cameras=mounted,
                refresh=scene.refresh,
            )
            self.settings |= self._variations.settings
        self.workspace = self._measure_workspace()
        self.planning_space: PlanningSpace = TurningHandSpace(
            self.embodiment,
            hand=lambda: scene.hand,
            bounds=self.workspace,
            shapes=self.shapes,
            wrist=lambda: scene.wrist_angle,
        )
        if planning == "arm":
            self.planning_space = arm_space(scene, self.embodiment, self.workspace, self.shapes)
        self._asked: int | None  # The step in which the demonstrator was last asked.
        scene.start_episode(np.random.default_rng(0))
        self._start(style=0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        scene = self._scene
        if self._variations:
            self._variations.undo()
        scene.start_episode(self.np_random)
        self._start(style=int(self.np_random.integers(1 << 63)))
        if self._variations:
            things = scene.objects.position
            route = np.array([scene.hand.position, things[0], things[:2][-1] + self._task.goal])
            self._variations.begin(options or {}, self.np_random, scene.base.apply(route))
        return self.observe(), self._info()

    def restore(
        self, state: np.ndarray, model_xml: str | bytes | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode from a state that a robomimic or robosuite file holds.

        Args:
            state: `[1 + nq + nv]`: the time, MuJoCo's positions, and its velocities.
            model_xml: The episode's model, which gives the door's place and the cube's size. No
                file that it names is opened. Without it, they stay as they are.
        """
        self._scene.restore(state, model_xml)
        self._start(style=int(self.np_random.integers(1 << 63)))
        return self.observe(), self._info()

    def recorded_hand(self, episode: Episode) -> Observation | None:
        """Return `"proprio"` and `"orientation"` in an episode's states, if it holds any."""
        if not isinstance(episode, SimulatedEpisode):
            return None
        return stack([self._observe_hand() for _ in visit_states(self._scene, episode)])

    def replay(self, episode: Episode) -> Iterator[Frame]:
        """Yield the observation and `info` of each of an episode's states. Reset afterwards."""
        if not isinstance(episode, SimulatedEpisode):
            raise Mismatch("only some of its episodes have robosuite's states")
        return ((self.observe(), self._info()) for _ in visit_states(self._scene, episode))

    @property
    def state(self) -> np.ndarray:
        """The present state, as `restore` takes it. Setting it goes on with the same episode."""
        return self._scene.state

    @state.setter
    def state(self, state: np.ndarray) -> None:
        self._scene.show(state)

    def model_xml(self) -> str:
        """Return the present episode's model, which robosuite's `edit_model_xml` can take."""
        return write_model(self._scene.world.model.get_xml(), self._scene.model)

    @property
    def env_args(self) -> dict[str, Any]:
        """What robomimic builds this environment from."""
        return env_args_of(self._scene)

    def check_env_args(self, stated: Mapping[str, Any]) -> None:
        """Raise `Mismatch` if a dataset's `env_args` are of another robot or controller."""
        check_env_args(stated, self._scene)

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        outcome = self.advance(action)
        return self.observe(), *outcome

    def advance(self, action: np.ndarray) -> tuple[float, bool, bool, dict[str, Any]]:
        """`step` without the observation."""
        if np.shape(action) != (7,) or not np.isfinite(action).all():
            raise ValueError(f"an action is seven finite numbers, not {action!r}")
        self._scene.step(np.asarray(action, float))
        self._steps += 1
        success = self._scene.success
        hand = self._scene.base.apply(self._scene.hand.position)
        if self._variations and not success and self._variations.step(hand):
            self._limit = self._steps + self._task.max_steps
        truncated = not success and self._steps >= self._limit
        return float(success), success, truncated, self._info()

    def observe(self) -> Observation:
        frames = {name: camera.render(self._scene.data) for name, camera in self._cameras.items()}
        if self._sensors:
            frames = self._sensors.observe(self._scene.data, self._scene.base)
        return {**self._observe_hand(), **frames}

    def skip_frames(self) -> None:
        if self._sensors:
            self._sensors.skip_frames()

    def expert_action(self) -> np.ndarray:
        """Return what the scripted demonstrator does now, `[7]` float32. It reads the truth.

        After a step in which it was not asked, it starts afresh from what it finds.
        """
        if self._asked != self._steps:
            if self._asked != self._steps - 1:
                rng = np.random.default_rng([self._style, self._steps])
                self._script = SCRIPTS[self.task_name](
                    Demonstrator(self._scene, self.embodiment, rng)
                )
            self._asked, self._answer = self._steps, next(self._script)
        return self._answer.copy()

    def shapes(self) -> Shapes:
        """Return them as they are now: a door's panel swings, and Lift's cube changes its size."""
        scene = self._scene
        objects = [
            bounding_solid(scene.model, scene.data, bodies, scene.base @ scene.objects[index])
            for index, bodies in enumerate(scene.object_bodies)
        ]
        scenery = bounding_solid(scene.model, scene.data, scene.scenery_bodies, scene.base)
        return Shapes(scene.hand_shape, objects, scenery)

    @property
    def forkable(self) -> bool:
        """Whether evaluation may play episodes in forks of this process."""
        return survives_forking()

    def render(self) -> Any:
        """Return a picture for people: `[384, 384, 3]` uint8."""
        if self._video_camera is None:
            self._video_camera = Renderer(self._scene.model, VIDEO_CAMERA, VIDEO_SIZE)
        return self._video_camera.render(self._scene.data)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return where positions `[N, 3]` appear in `render()`: (right, down) in [-1, 1]."""
        return self._view.project(self._scene.data, self._scene.base.apply(points))

    def close(self) -> None:
        for camera in (*self._cameras.values(), self._sensors, self._video_camera):
            if camera is not None:
                camera.close()

    def _start(self, style: int) -> None:
        self._steps, self._limit, self._style = 0, self._task.max_steps, style
        self._asked = None
        if self._sensors:
            self._sensors.seed(style)

    def _observe_hand(self) -> Observation:
        scene = self._scene
        return {
            "proprio": np.array([*scene.hand.position, scene.opening], np.float32),
            "orientation": to_quaternion(scene.hand.rotation).astype(np.float32),
        }

    def _info(self) -> dict[str, Any]:
        scene = self._scene
        return {
            "success": scene.success,
            "truth": {"objects": scene.objects.as_vector()},
            "touched_obstacle": scene.contacts.touched_obstacle,
        }

    def _measure_workspace(self) -> tuple[np.ndarray, np.ndarray]:
        """Bound the space over the tables and around the hand's home that the arm can reach."""
        scene, extent = self._scene, self._scene.robot.extent + _MARGIN / 2
        tables = np.any([scene.subtree(table) for table in self._task.tables], axis=0)
        shape = bounding_solid(scene.model, scene.data, tables, scene.base)
        points = np.vstack([*shape.corners(), scene.hand.position])
        surface = shape.poses.position[0, 2] + shape.half_sizes[0, 2]
        low = np.maximum(points.min(axis=0) - _MARGIN, (2 * _MARGIN, -extent, surface))
        high = np.append(np.minimum(points.max(axis=0)[:2] + _MARGIN, extent), surface + _HEADROOM)
        return low.round(3), high.round(3)
