"""Someone else's environment, in planrl's terms."""

import copy
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, NoReturn

import gymnasium as gym
import numpy as np
from annotated_types import Interval, Len
from PIL import Image, ImageOps

from planrl.abilities import Scripted
from planrl.arguments import NonNegative, NonNegativeInt, Positive, PositiveInt
from planrl.data.episode import Episode, stack
from planrl.embodiment import OPEN, Embodiment
from planrl.envs.arming import arm
from planrl.envs.gymnasium import packages
from planrl.envs.gymnasium.actions import ActionMap, turning_problems
from planrl.envs.gymnasium.drawing import DrawCameras
from planrl.envs.gymnasium.entries import Entry, flatten
from planrl.envs.gymnasium.making import Arguments, layers, make, rate_of
from planrl.envs.gymnasium.observations import ObservationMap, vector_space
from planrl.envs.gymnasium.planning import Surroundings
from planrl.envs.gymnasium.recordings import check_recording
from planrl.envs.gymnasium.robot import Latched
from planrl.envs.gymnasium.rotations import Axis, Format
from planrl.envs.gymnasium.seeding import Seeded, globals_kept
from planrl.errors import InputError, InputErrors, unknown
from planrl.hardware.faults import Fault
from planrl.navigation.hand_space import Corners, Vector
from planrl.observations import Observation, hand_pose
from planrl.poses import Pose

VIDEO_SIZE = 384
MAX_DRAWS = 20
"""Layouts in a row that may be solved from the start."""

Index = NonNegativeInt
Share = Annotated[float, Interval(gt=0, le=1)]


class GymnasiumEnv(gym.Env[Any, np.ndarray]):
    """A Gymnasium environment whose actions move a hand along x, y and z, and perhaps turn it.

    - Observation: whichever the arguments name of `"proprio"` `[4]`, `"orientation"` `[4]`
      (x, y, z, w), `"points"` `[2, 3]` (the object and the goal), `"state"` `[S]`, and each
      camera's frame. Positions are in metres from `origin`.
    - Action: `[4]` or `[7]` in [-1, 1]: a move, any turn, and the gripper, which closes at 1.
    - Reward: 1 on success, which terminates the episode. Any other ending truncates it.
    - `info`: `"success"`, and `"truth"`, whose `"objects"` are `[K, 7]` poses. A real arm has no
      truth: it measures its `objects`, so they are in the observation.

    An entry is a key of the environment's observation, or part of one: `observation[3:6]`. Nested
    keys are dotted, and an observation that is one array is called `observation`.

    Args:
        id: Its name in Gymnasium's registry, or in that of any installed package.
        arguments: For its constructor. Values that read as JSON are numbers or booleans.
        image: The key of a camera's frame. Short for a camera that is named `image`.
        cameras: The key of each camera's frame, by a name for it.
        draw: Cameras of its MuJoCo model, for planrl's renderer to draw `size` pixels wide.
        robot: The name of the robot's first body in that model. With it, the drawn cameras
            measure depth too, as `profile=objects` needs.
        calibrated: Whether the drawn cameras report their poses, as `profile=colour` needs.
        hand: The entry of the hand's position.
        orientation: The entry of the hand's orientation.
        rotations: How orientations are written: `xyzw`, `wxyz`, `rotvec`, or Euler angles such as
            `euler-xyz` (about the fixed axes) and `euler-XYZ` (about the turned ones).
        fingers: The axis of the hand's own frame along which its fingers point.
        gripper: The entry of the gripper's opening.
        gripper_range: What that reads when the gripper is closed, and when it is open.
        object: The entry of the position of an object that the policy observes.
        goal: The entry of the goal's position. By default the object stands in for it.
        objects: By name, the entry of an object's position or pose; or one entry each for its
            position and its orientation. `object` and `goal` count among them.
        state: Further entries for the policy to see, which are put end to end.
        origin: A point on the table's top, near the objects, in the environment's frame.
        moves: The indices of x, y and z in its action.
        scale: The share of its largest move that an action of 1 gives.
        reach: How far the hand then travels in a step, in metres. Navigation needs it.
        turns: The indices of the turns about x, y and z, or null for each that it lacks.
        turn_scale: The share of its largest turn that an action of 1 gives.
        turn_reach: How far the hand then turns in a step, in radians.
        turn_frame: Whose axes its turns are about.
        grip: The index of the gripper's command, if it has one.
        closes: The end of that command's range that closes the gripper.
        success: A key of its `info`; `terminated`; or `reward`, for `success_reward` or more.
        max_steps: The time limit, in place of its own.
        redraw_solved: Whether to replace a layout in which a step without moving succeeds.
        workspace: The lowest and the highest corner of where the planner may take the hand.
        scenery: The corners of fixed boxes that the planner avoids, besides the table.
        finger_length: From the hand's position to the fingertips, in metres.
        real: Whether it drives a real arm. It is then made only once the operator has armed it.
        trials: Whether a run first plays short episodes, to check all of this. An environment
            that must not play them is taken to be real, unless `real` is false.

    Attributes:
        hand_axes: `[3, 3]`, the present axes of the environment's own frame for the hand.
    """

    render_mode = "rgb_array"
    cacheable = False  # Its code may change without planrl knowing.
    arms_itself = True

    def __init__(
        self,
        *,
        id: str,
        arguments: Arguments = None,
        image: str | None = None,
        cameras: dict[str, str] | None = None,
        draw: tuple[str, ...] = (),
        size: Annotated[int, Interval(ge=32, le=512)] = 96,
        robot: str | None = None,
        calibrated: bool = False,
        hand: Entry | None = None,
        orientation: Entry | None = None,
        rotations: Format | None = None,
        fingers: Axis = "z",
        gripper: Entry | None = None,
        gripper_range: tuple[float, float] = (0.0, 1.0),
        object: Entry | None = None,
        goal: Entry | None = None,
        objects: dict[str, Entry | Annotated[list[Entry], Len(1, 2)]] | None = None,
        state: tuple[Entry, ...] = (),
        origin: Vector = (0.0, 0.0, 0.0),
        moves: tuple[Index, Index, Index] = (0, 1, 2),
        scale: Share = 1.0,
        reach: Positive | None = None,
        turns: tuple[Index | None, Index | None, Index | None] | None = None,
        turn_scale: Share = 1.0,
        turn_reach: Positive | None = None,
        turn_frame: Literal["base", "hand"] = "base",
        grip: Index | None = 3,
        closes: Literal["high", "low"] = "high",
        success: str = "is_success",
        success_reward: float = 1.0,
        max_steps: PositiveInt | None = None,
        redraw_solved: bool = False,
        workspace: Corners = ((-1.0, -1.0, 0.0), (1.0, 1.0, 1.0)),
        scenery: tuple[Corners, ...] = (),
        finger_length: NonNegative = 0.0,
        real: bool | None = None,
        trials: bool = True,
    ) -> None:
        real = not trials if real is None else real
        self.surroundings = Surroundings(workspace, scenery, finger_length)
        with globals_kept():
            packages.register(id)
        problems = list(turning_problems(hand, orientation, turns, turn_reach, turn_frame))
        if not (max_steps or gym.spec(id).max_episode_steps):
            problems.append(f"{id} has no time limit: set max_steps")
        if not self.surroundings.ordered:
            problems.append("workspace and each box of scenery need their lowest corner first")
        if real and (redraw_solved or draw):
            problems.append("redraw_solved and draw are for simulators, and this arm is real")
        if robot and not (draw and hand):
            problems.append("robot is of no use without draw and hand: set those too")
        if problems:
            raise InputErrors("\n".join(problems))

        making = partial(make, id, arguments or {}, max_steps, drawn=bool(draw))
        if real:
            arm(id)
            self.inner: gym.Env = Latched(making())
        else:
            drawn = partial(
                DrawCameras, cameras=draw, size=size, robot=robot, calibrated=calibrated
            )
            self.inner = Seeded(lambda: drawn(making()) if draw else making())
        drawing: list[DrawCameras] = [e for e in layers(self.inner) if isinstance(e, DrawCameras)]
        self.entries = ObservationMap(
            spaces=flatten(self.inner.observation_space),
            cameras=({"image": image} if image else {}) | (cameras or {}) | {n: n for n in draw},
            hand=hand,
            orientation=orientation,
            rotations=rotations,
            fingers=fingers,
            gripper=gripper,
            gripper_range=gripper_range,
            object=object,
            goal=goal,
            objects={k: [v] if isinstance(v, str) else v for k, v in (objects or {}).items()},
            state=state,
            origin=origin,
            calibrated=[spec for each in drawing for spec in each.specs],
        )
        self.actions = ActionMap(
            self.inner.action_space,
            moves=moves,
            scale=scale,
            turns=turns,
            turn_scale=turn_scale,
            turn_frame=turn_frame,
            grip=grip,
            closes=closes,
        )
        if problems := [*self.entries.problems(), *self.actions.problems()]:
            self.inner.close()
            raise InputErrors("\n".join(problems))

        self._success, self._success_reward = success, success_reward
        self._redraw_solved, self._drawn, self.trials = redraw_solved, draw, trials and not real
        self.embodiment = Embodiment(
            reach=reach,
            turn=turn_reach,
            rate=rate_of(self.inner),
            cameras=self.entries.camera_specs(),
            objects=tuple(self.entries.named),
            machine="robot" if real else "simulator",
        )
        self.hand_axes = np.eye(3)
        self._declare()

    def _declare(self) -> None:
        """Set the spaces, and the abilities that the arguments and the environment allow."""
        embodiment, spaces = self.embodiment, self.entries.space().spaces
        if embodiment.real and self.entries.objects:
            spaces["objects"] = vector_space((len(embodiment.objects), 7))
        self._fixed: dict[str, np.ndarray] = {}
        if self.entries.calibrated:
            rows = self.surroundings.hand_shape(embodiment).as_rows().astype(np.float32)
            self._fixed, spaces["hand_shape"] = {"hand_shape": rows}, vector_space(rows.shape)
        self.observation_space = gym.spaces.Dict(spaces)
        self.action_space = gym.spaces.Box(-1.0, 1.0, (embodiment.action_size,), np.float32)
        self.settings: dict[str, dict[str, Any]] = {"objects": {}}
        fps = round(self.inner.metadata.get("render_fps") or 20)
        self.metadata = {"render_modes": ["rgb_array"], "render_fps": fps}
        if self.entries.hand and embodiment.reach:
            self.planning_space = self.surroundings.space(embodiment, lambda: hand_pose(self._seen))
        if expert := next((e for e in layers(self.inner) if isinstance(e, Scripted)), None):
            self.expert_action = lambda: self.actions.from_env(
                np.asarray(expert.expert_action()), self.hand_axes
            ).clip(-1, 1)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        for _ in range(MAX_DRAWS):
            # A run's seeds have 64 bits, which is more than some simulators take.
            layout = int(self.np_random.integers(2**31))
            if not (self._redraw_solved and self._is_solved(layout, options)):
                return self._start(layout, options)
        raise InputError(f"{MAX_DRAWS} layouts in a row succeed without a move: is success right?")

    def step(self, action: np.ndarray) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if np.shape(action) != self.action_space.shape or not np.isfinite(action).all():
            problem = f"an action is {self.embodiment.action_size} finite numbers, not {action!r}"
            if self.embodiment.real:
                self.stop(problem)
            raise ValueError(problem)
        outcome = self.inner.step(self.actions.to_env(np.clip(action, -1, 1), self.hand_axes))
        theirs, reward, terminated, truncated, info = outcome
        success = self._succeeded(float(reward), terminated, info)
        failed = bool(terminated or truncated) and not success
        observation, info = self._observe(theirs, success)
        return observation, float(success), success, failed, info

    @property
    def draws_itself(self) -> bool:
        """Whether `render` gives the environment's own picture, and not a camera's frame."""
        return self.inner.render_mode == "rgb_array" and not self._drawn

    def render(self) -> Any:
        """Return the environment's own picture, or else the first camera's, enlarged."""
        if self.draws_itself:
            picture = np.asarray(self.inner.render())
            return picture[0] if picture.ndim == 4 else picture  # Some give one for each camera.
        frame = Image.fromarray(self._seen[self.embodiment.cameras[0].name])
        return np.asarray(ImageOps.pad(frame, (VIDEO_SIZE, VIDEO_SIZE)))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return where points `[N, 3]` appear in `render()`, or NaN if its camera is unknown."""
        camera = next(iter(self.embodiment.cameras), None)
        if self.draws_itself or not (camera and camera.intrinsics):
            return np.full((len(points), 2), np.nan)
        seen = Pose.from_vector(self._seen[f"{camera.name}_pose"]).inverse().apply(points)
        focal, centre = np.reshape(camera.intrinsics, (2, 2))
        pixels = focal * seen[:, :2] / seen[:, 2:] + centre
        return 2 * (pixels + 0.5) / (camera.width, camera.height) - 1

    def stop(self, cause: str) -> NoReturn:
        """Raise `Fault`. A real arm's environment is closed first, and stays so."""
        if isinstance(self.inner, Latched):
            self.inner.stop(cause)
        raise Fault(cause)

    def close(self) -> None:
        self.inner.close()

    def translate(self, episode: Episode) -> Episode:
        """Return an episode that was recorded from the environment itself in planrl's terms."""
        check_recording(episode, self.entries, self.inner.action_space, self.actions.used)
        frames = episode.frames()
        observations, truths = zip(*map(self._read, frames), strict=True)
        hands = map(self.entries.hand_axes, frames)
        actions = np.array(list(map(self.actions.from_env, episode.actions, hands)))
        return replace(
            episode, observations=stack(observations), actions=actions, truth=stack(truths)
        )

    def _read(self, arrays: Observation) -> tuple[Observation, dict[str, np.ndarray]]:
        """Return planrl's observation and the truth, from one flattened observation."""
        observation = self.entries.read(arrays) | copy.deepcopy(self._fixed)
        poses = {"objects": self.entries.poses(arrays)} if self.embodiment.objects else {}
        if not self.embodiment.real:
            return observation, poses
        return observation | (poses if self.entries.objects else {}), {}

    def _observe(self, theirs: Any, success: bool) -> tuple[Observation, dict[str, Any]]:
        self._seen, truth = self._read(arrays := flatten(theirs))
        self.hand_axes = self.entries.hand_axes(arrays)
        return self._seen, {"success": success} | ({"truth": truth} if truth else {})

    def _start(self, layout: int, options: Any) -> tuple[Observation, dict[str, Any]]:
        return self._observe(self.inner.reset(seed=layout, options=options or None)[0], False)

    def _is_solved(self, layout: int, options: dict[str, Any] | None) -> bool:
        """Few environments tell of success before their first step."""
        self._start(layout, options)
        return self.step(self.embodiment.action(gripper=OPEN))[2]

    def _succeeded(self, reward: float, terminated: bool, info: dict[str, Any]) -> bool:
        if self._success == "terminated":
            return bool(terminated)
        if self._success == "reward":
            return reward >= self._success_reward
        if self._success not in info:
            raise unknown("success", self._success, [*map(str, info), "terminated", "reward"])
        return bool(info[self._success])
