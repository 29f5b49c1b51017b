"""One environment over a real UR3e or its twin."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Any, NoReturn

import gymnasium as gym
import numpy as np
from annotated_types import Interval

from planrl.embodiment import CameraSpec, Embodiment, split_action
from planrl.envs.ur3e.detectors import Grip
from planrl.envs.ur3e.joint_space import JointCommand, JointSpace
from planrl.envs.ur3e.resets import path_to_start
from planrl.envs.ur3e.script import demonstrate
from planrl.envs.ur3e.self_model import SelfModel
from planrl.envs.ur3e.take_over import TakeOver
from planrl.envs.ur3e.tasks import TASKS
from planrl.errors import InputError, unknown
from planrl.hardware.cell import CameraName, Cell, CellFile, read_cell
from planrl.hardware.cell_checks import check_places
from planrl.hardware.faults import Fault
from planrl.hardware.kinematics import hand_position
from planrl.hardware.rig import PERIOD, Abilities, Reading, Rig
from planrl.hardware.safety import CLEARANCE, YIELD_FORCE
from planrl.hardware.twin import Twin
from planrl.observations import Observation
from planrl.rendering import Renderer
from planrl.rendering.gl import survives_forking

REACH = 0.015
"""How far an action of 1 moves the hand along an axis, in metres."""
TURN = 0.1
"""How far it turns a gripper that may turn, in radians."""
START_OFFSETS = (-0.03, -0.03, -0.03), (0.03, 0.03, 0.0)
"""The range around home of a random start."""
VIDEO_SIZE = 384
_OFF_THE_TABLE = (0.9, 0.9, 0.0)
_SHARES = np.array(list(product((1, 0.5, 0), repeat=3)))
"""Of a move along each axis, to try if the whole of it is blocked."""


class UR3eEnv(gym.Env[Any, np.ndarray]):
    """A UR3e with a Hand-E at 6 Hz. On the twin, an episode is a function of its seed alone.

    - Observation: `"wrist"`, and for `pick-and-place` `"environment"`, `[size, size, 3]` uint8;
      `"proprio"`, `[4]` float32; and `"holding"`, `[1]` float32, 1 while the fingers are blocked.
      With `depth` or `turns`, also what `SelfModel` lists.
    - Action: `[4]` in [-1, 1]. The first three move the hand by up to 1.5 cm along x, y and z; the
      last is the gripper's position, from open (-1) to closed (1). The hand slides along
      whatever is in its way. Navigation's steps are of another type, `JointCommand`; after one,
      `info["nearest_action"]` is the action that would have done most nearly the same.
    - Reward: 1 when the task's detector reports success, which terminates the episode.
    - `reset(options=...)` takes `"random_gripper"`, `"hard"`, and `"between_fingers"`, which starts
      with the open hand around the object.

    Building it touches no device. With a robot, the first `reset` asks the operator to arm it, and
    a step's `info` also holds `DeviceRig.timing`. If the cell names a leader, Enter hands control
    to it until Enter or the episode's end: `info["executed_action"]`, `[A]` float32, is then what
    was done in place of the given action.

    Args:
        task: `lift` or `pick-and-place`.
        cell: A cell file. Without one, or if it names no robot, the twin runs.
        size: The frames' height and width in pixels.
        depth: Whether each camera also gives `<name>_depth`. Its pose is not given.
        cameras: By default the task's; or with `depth`, the environment camera.
        turns: Whether the gripper may turn about the vertical, and the object lies at any angle.
            An action is then `[7]`, with a rotation vector after the move. Only its z counts.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 12}  # noqa: RUF012
    render_mode = "rgb_array"
    arms_itself = True

    def __init__(
        self,
        task: str,
        *,
        cell: CellFile | None = None,
        size: Annotated[int, Interval(ge=32, le=480)] = 96,
        depth: bool = False,
        cameras: Sequence[CameraName] = (),
        turns: bool = False,
    ) -> None:
        if task not in TASKS:
            raise unknown("task", task, TASKS)
        self.cell = Cell() if cell is None else read_cell(cell)
        self.task_name, self.task = task, TASKS[task](self.cell, turns)
        self.real = self.cell.robot is not None
        try:
            places = ("toy", "place") if self.task.with_block else ("area",)
            check_places(self.cell, (*places, "grasp_height"))
        except InputError as error:
            raise InputError(f"{cell}: {error}; {task} needs it") from None
        self.settings = self.task.settings
        self.reach = min(REACH, self.cell.limits.speed * PERIOD / 2)
        turn = min(TURN, self.cell.limits.joint_speed * PERIOD / 2) if turns else None
        names = tuple(dict.fromkeys(cameras or (("environment",) if depth else self.task.cameras)))
        lenses = {name: self.cell.views.intrinsics(name, size) if depth else () for name in names}
        self.embodiment = Embodiment(
            reach=self.reach,
            turn=turn,
            rate=round(1 / PERIOD),
            cameras=tuple(CameraSpec(name, size, size, depth, lenses[name]) for name in names),
            machine=("emulator" if self.cell.emulated else "robot") if self.real else "twin",
        )
        abilities = Abilities(depth, turns)
        self._devices = self.take_over = None
        if self.real:
            from planrl.hardware.devices import DeviceRig  # Unlike the twin, it needs POSIX.

            self._devices = DeviceRig(self.cell, names, size, abilities)
            if self.cell.leader is not None:
                self.take_over = TakeOver(self._devices, self.reach, turn)
        self.rig: Rig = self._devices or Twin(
            self.cell, names, size, self.task.with_block, abilities
        )
        self._self_model = SelfModel(self.cell, self.embodiment)
        self.planning_space = JointSpace(self.cell, self.rig)
        self._video_camera: Renderer | None = None

        frame = gym.spaces.Box(0, 255, (size, size, 3), np.uint8)
        depths = gym.spaces.Box(0, np.inf, (size, size, 1), np.float32)
        self.observation_space = gym.spaces.Dict(
            dict.fromkeys(names, frame)
            | {f"{name}_depth": depths for name in names if depth}
            | self._self_model.spaces,
            proprio=gym.spaces.Box(-2.0, 2.0, (4,), np.float32),
            holding=gym.spaces.Box(0.0, 1.0, (1,), np.float32),
        )
        self.action_space = gym.spaces.Box(-1.0, 1.0, (self.embodiment.action_size,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        options, cell, rng = options or {}, self.cell, self.np_random
        if self.take_over is not None:
            self.take_over.release()
        # Always drawn, so that a seed gives the same layout in both of the usual settings.
        offset = rng.uniform(*START_OFFSETS)
        start = cell.home + offset * bool(options.get("random_gripper"))
        layout = self.task.layout(rng, hard=bool(options.get("hard")))
        if options.get("between_fingers"):
            start = np.array([*self.task.patch().mean(axis=0), cell.grasp_height])
            request = "Stand the object between the fingers, in the middle"
            layout = layout._replace(request=request, object=(start[0], start[1], 0.0))
            if self.real:  # Or the hand might come down on it.
                self._go_to(np.array(cell.home))
                away = "Take the object off the table"
                self.rig.arrange(layout._replace(request=away, object=_OFF_THE_TABLE))

        self._go_to(start, exactly=bool(options.get("between_fingers")))
        self.rig.arrange(layout)
        self._reading = self.rig.read()
        self._grip, self._succeeds = Grip(self._reading.opening), self.task.detector(layout)
        turn = self.embodiment.turn
        self._script = demonstrate(cell, lambda: self.rig.commanded, layout, self.reach, turn)
        self._steps, self._closure = 0, 0.0
        return self._observe(), {"success": False}

    def step(
        self, action: np.ndarray | JointCommand
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if isinstance(action, JointCommand):
            numbers = np.append(action.joints, action.gripper)
        elif (numbers := np.asarray(action)).shape != self.action_space.shape:
            count = "four" if self.embodiment.turn is None else "seven"
            raise ValueError(f"an action is {count} numbers or a JointCommand, not {action!r}")
        if not np.isfinite(numbers).all():
            self.stop(f"the action {numbers.tolist()} is not finite")
        info: dict[str, Any] = {}
        if self.take_over and (steered := self.take_over.action(self._closure)) is not None:
            action = numbers = info["executed_action"] = steered
        joints = action.joints if isinstance(action, JointCommand) else self._target(numbers)
        wanted = (1 - float(np.clip(numbers[-1], -1, 1))) / 2
        before, yaw = self.commanded_hand, self._commanded_yaw
        self._reading = self.rig.step(joints, wanted)
        if isinstance(action, JointCommand):
            move = (self.commanded_hand - before) / self.reach
            turn = 0, 0, (self._commanded_yaw - yaw) / (self.embodiment.turn or 1)
            info["nearest_action"] = self.embodiment.action(move, turn, gripper=action.gripper)
        if self._devices is not None:
            info |= self._devices.timing
        self._closure = 1 - wanted
        self._steps += 1

        self._grip.update(wanted, self._reading.opening)
        observation = self._observe()
        # A real arm has stopped with a `Fault` by now. The twin counts a failure and goes on.
        crushed = bool(np.linalg.norm(self._reading.force) > self.cell.limits.force)
        success = self._succeeds(observation["proprio"][:3], self._grip) and not crushed
        truncated = not success and (crushed or self._steps >= self.task.max_steps)
        info |= {"success": success, "excess_force": crushed}
        return observation, float(success), success, truncated, info

    @property
    def commanded_hand(self) -> np.ndarray:
        """Where the hand was last sent, `[3]` in metres. Actions add to this."""
        return hand_position(self.rig.commanded)

    def expert_action(self) -> np.ndarray:
        """Return the next action of a noisy script, which is told where the twin's objects are."""
        if self.real:
            raise InputError(
                "a real robot has no script: record demonstrations, and set demos=FILE"
            )
        return next(self._script)

    @property
    def forkable(self) -> bool:
        """Whether evaluation may play episodes in forks of this process."""
        return not self.real and survives_forking()

    def render(self) -> Any:
        """Return the twin's environment camera in more detail: `[384, 384, 3]` uint8."""
        return self._film().render_whole(self._twin.data)

    def project(self, points: np.ndarray) -> np.ndarray:
        return self._film().project(self._twin.data, points)

    def stop(self, cause: str) -> NoReturn:
        """Raise `Fault`. A real arm is stopped first, and stays so until it is armed again."""
        if self._devices is not None:
            self._devices.stop(cause)
        raise Fault(cause)

    def close(self) -> None:
        self.rig.close()
        if self._video_camera is not None:
            self._video_camera.close()

    @property
    def _commanded_yaw(self) -> float:
        return self.rig.envelope.yaw(self.rig.commanded)

    @property
    def _twin(self) -> Twin:
        if not isinstance(self.rig, Twin):
            raise InputError(
                "only the twin can be filmed; a real robot's frames are in its episodes"
            )
        return self.rig

    def _film(self) -> Renderer:
        if self._video_camera is None:
            self._video_camera = Renderer(self._twin.model, "environment", VIDEO_SIZE)
        return self._video_camera

    def _target(self, action: np.ndarray) -> np.ndarray:
        """Return the joints `[6]` after a move that stays clear of everything that is known."""
        envelope, hand, force = self.rig.envelope, self.commanded_hand, self._reading.force
        move, turn, _ = split_action(np.clip(action, -1, 1))
        move, yaws = self.reach * move, [self._commanded_yaw]
        if (strength := np.linalg.norm(force)) > YIELD_FORCE:
            away = force / strength
            move = move + max(0, 0.002 - move @ away) * away
        elif self.embodiment.turn is not None:
            most = envelope.most_yaw
            yaws.insert(0, np.clip(yaws[0] + self.embodiment.turn * float(turn[2]), -most, most))
        move = np.clip(hand + move, envelope.low, envelope.high) - hand
        if envelope.clear((whole := self.cell.joints(hand + move, yaws[0]))[None])[0]:
            return whole
        least = min(CLEARANCE, envelope.clearance(self.rig.commanded[None])[0])
        moves = _SHARES * move
        nearest_first = np.linalg.norm(moves - move, axis=1).argsort(kind="stable")
        options = np.stack([self.cell.joints(hand + moves[nearest_first], y) for y in yaws], axis=1)
        for joints in options.reshape(-1, 6):
            if envelope.clearance(joints[None])[0] >= least:
                return joints
        return self.rig.commanded

    def _go_to(self, hand: np.ndarray, exactly: bool = False) -> None:
        """Take the hand to `[3]`; or if that is not clear, and not meant `exactly`, to home."""
        # Connecting narrows the envelope, so it comes before anything is judged.
        measured = self.rig.read().joints if self.real else None
        envelope = self.rig.envelope
        start = next(envelope.clear_near(hand, within=0), None if exactly else envelope.home)
        if start is None:
            raise InputError(
                f"at {hand.round(3).tolist()}, the arm is too near an obstacle or itself to start"
            )
        path: np.ndarray | None = start[None]
        if measured is not None:
            self.planning_space.forget(obstacles=False)
            path = path_to_start(self.planning_space, envelope, measured, start, self.cell.home[2])
        self.planning_space.forget(obstacles=True)
        if path is None:
            self.stop("no path to the start: move the arm clear by hand")
        self.rig.move(path)

    def _observe(self) -> Observation:
        reading: Reading = self._reading
        proprio = np.append(hand_position(reading.joints), reading.opening).astype(np.float32)
        holding = np.array([self._grip.holding], np.float32)
        own = self._self_model(reading.joints, reading.opening)
        return {**reading.frames, "proprio": proprio, "holding": holding, **own}
