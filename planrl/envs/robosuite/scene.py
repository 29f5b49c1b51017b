"""One of robosuite's simulations: starting it, stepping it and reading it."""

from collections.abc import Iterator
from contextlib import contextmanager

import mujoco
import numpy as np
from numpy.random import mtrand

from planrl.envs.mujoco_shapes import bounding_solid, subtree
from planrl.envs.robosuite import contacts
from planrl.envs.robosuite.contacts import Contacts
from planrl.envs.robosuite.control import ControlLoop
from planrl.envs.robosuite.importing import import_robosuite
from planrl.envs.robosuite.layout import Layout
from planrl.envs.robosuite.tasks import ROBOTS, Task
from planrl.envs.variations import CLUTTER_XML
from planrl.errors import InputError
from planrl.poses import Pose
from planrl.solids import Solid

RATE = 20
"""Steps a second."""

_SETTLING_STEPS = range(20, 300)
"""The least and the most steps of the physics in which dropped objects come to rest."""


class Scene:
    """A robosuite environment, of which only the reset, controllers and success test are run.

    Poses are in the robot's base frame. If `cluttered`, the model holds the things of `Variations`.

    Attributes:
        world: robosuite's environment.
        base: The base frame, in MuJoCo's world.
        hand: The point between the finger pads. Its z points along the fingers, which close on x.
        hand_shape: The open gripper and the last link of the arm, in the hand's frame.
        finger_length: How far the closed fingers go beyond the hand's point, in metres.
        home: The arm's joint angles at the start, before noise.
        joint_names: The arm's. `wrist` is the last joint, and `hand_site` names the hand.
        closed_and_open: The robot's part of `qpos`, with the gripper at both ends of its stroke.
        objects: `[K]`, in the task's order.
        contacts: Those of the latest step.
        success: What robosuite's test says.
        robot_bodies: `[nbody]` bool.
        object_roots: The body of each.
        object_bodies: `[K, nbody]` bool.
        scenery_bodies: `[nbody]` bool.
    """

    contacts: Contacts
    success: bool

    def __init__(self, task: Task, robot: str, *, cluttered: bool = False) -> None:
        self.task, self.robot = task, ROBOTS[robot]
        robosuite = import_robosuite()
        with _drawing_from(np.random.default_rng(0)):
            self.world = robosuite.make(
                task.environment,
                robots=robot,
                control_freq=RATE,
                hard_reset=False,
                has_offscreen_renderer=False,
                use_camera_obs=False,
                use_object_obs=False,
                renderer="mujoco",  # The one that makes nothing until it is asked to.
            )
            if cluttered:
                xml = self.world.model.get_xml().replace(
                    "</worldbody>", f"{CLUTTER_XML}</worldbody>"
                )
                self.world.reset_from_xml_string(xml)
        self.model: mujoco.MjModel = self.world.sim.model._model
        self.data: mujoco.MjData = self.world.sim.data._data
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR.value
        # robosuite's models were made for one contact between two convex shapes. With MuJoCo's
        # newer default of several, the UR5e's demonstrator no longer gets a nut onto its peg.
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MULTICCD.value
        self._robot = self.world.robots[0]
        self._gripper = self._robot.gripper["right"]
        self._site = self._robot.eef_site_id["right"]
        self._base = self.model.body(self._robot.robot_model.root_body).id
        self.object_roots = [self.model.body(body).id for body in task.objects.values()]
        self._pads = [self._geoms(f"{side}_fingerpad")[0] for side in ("left", "right")]
        self.hand_site = self.model.site(self._site).name
        self.joint_names: list[str] = self._robot.robot_arm_joints
        self.home = self._robot.init_qpos
        self.wrist = self.model.joint(self._robot.arm_joint_indexes[-1])
        turns_freely = np.ptp(self.wrist.range) > 2 * np.pi
        self.wrist_middle = self.home[-1] if turns_freely else self.wrist.range.mean()
        self.robot_bodies = self.subtree(self._robot.robot_model.root_body)
        self.robot_bodies &= ~self.subtree(self._robot.robot_model.base.root_body)
        self.object_bodies = np.array([self.subtree(body) for body in task.objects.values()])
        # robosuite parks the loose objects that a task does not use far away.
        fixed = self.model.body_dofnum[self.model.body_rootid] == 0
        self.scenery_bodies = fixed & ~self.robot_bodies & ~self.object_bodies.any(axis=0)
        self._labels = self._label_geoms()
        self._layout = Layout(self.model, self.data, self.robot_bodies)

        # Linked fingers have no pose for "open" or "closed" but the one that they settle in.
        self.start_episode(np.random.default_rng(0))
        self._closed, closed_shape = self._try_gripper(1)
        own = self.robot_bodies[self.model.dof_bodyid].sum()  # The robot comes first in `qpos`.
        closed = self.data.qpos[:own].copy()
        self._open, self.hand_shape = self._try_gripper(-1)
        self.closed_and_open = closed, self.data.qpos[:own].copy()
        self.finger_length = float(closed_shape.corners()[..., 2].max())

    @property
    def wrist_angle(self) -> float:
        """The last joint's angle from the middle of its range, in radians."""
        return float(self.data.qpos[self.wrist.qposadr[0]] - self.wrist_middle)

    def start_episode(self, rng: np.random.Generator) -> None:
        """Draw what robosuite draws, in its order, and let the objects come to rest."""
        self._layout.undo()
        for name, (low, high) in self.task.sizes.items():
            box = getattr(self.world, name)
            box.size = rng.uniform(low, high, 3)
            self._layout.resize(self.model.body(box.root_body).id, box.size)
        with _drawing_from(rng):
            self.world.reset()
        self._settle()
        self._begin()

    def restore(self, state: np.ndarray, model_xml: str | bytes | None) -> None:
        """Start an episode from a flattened state, in the XML's layout or else the present one."""
        state = self._checked(state)
        if model_xml is not None:
            self._layout.read(model_xml)
        self.world.deterministic_reset = True
        self.world.reset()
        self.world.deterministic_reset = False
        self.state = state
        self._begin()
        if self.data.time > 0:
            self._resume_gripper()

    def show(self, state: np.ndarray) -> None:
        """Take a flattened state, and judge it. The controllers stay as they are."""
        self.state = self._checked(state)
        self._judge()

    def step(self, action: np.ndarray) -> None:
        self.contacts = Contacts(self._labels, self._control.step(action))
        # robosuite judges by the positions of the last substep, so this precedes their update.
        self.success = bool(self.world._check_success())
        self.refresh()

    @property
    def state(self) -> np.ndarray:
        """`[1 + nq + nv]`: the time, MuJoCo's positions, and its velocities."""
        return np.concatenate([[self.data.time], self.data.qpos, self.data.qvel])

    @state.setter
    def state(self, state: np.ndarray) -> None:
        self.data.time = state[0]
        self.data.qpos[:], self.data.qvel[:] = np.split(state[1:], [self.model.nq])
        self.refresh()

    @property
    def opening(self) -> float:
        """From 0, closed on nothing, to 1, wide open."""
        return min(max((self._gap() - self._closed) / (self._open - self._closed), 0), 1)

    def subtree(self, body: str | int) -> np.ndarray:
        """Return `[nbody]` bool: a body, and all that it carries."""
        return subtree(self.model, body)

    def _gap(self) -> float:
        left, right = self.data.geom_xpos[self._pads]
        return float(abs((left - right) @ self.data.site_xmat[self._site, ::3]))

    def _try_gripper(self, command: float) -> tuple[float, Solid]:
        """Hold a command for a second, and return the pads' gap and the hand's shape."""
        for _ in range(RATE):
            self.step(np.append(np.zeros(6), command))
        hand = self.subtree(self.wrist.bodyid[0])
        return self._gap(), bounding_solid(self.model, self.data, hand, self.base @ self.hand)

    def _begin(self) -> None:
        self.refresh()
        self._judge()
        self._control = ControlLoop(self.world)

    def refresh(self) -> None:
        """Compute all that follows from the state. It is also the first half of the next step."""
        data = self.data
        mujoco.mj_step1(self.model, data)
        self.base = Pose(data.xpos[self._base].copy(), data.xmat[self._base].reshape(3, 3).copy())
        to_base = self.base.inverse()
        site, bodies = self._site, self.object_roots
        self.hand = to_base @ Pose(data.site_xpos[site], data.site_xmat[site].reshape(3, 3))
        self.objects = to_base @ Pose(data.xpos[bodies], data.xmat[bodies].reshape(-1, 3, 3))

    def _judge(self) -> None:
        self.contacts = Contacts(self._labels, [self.data.contact.geom.tobytes()])
        self.success = bool(self.world._check_success())

    def _settle(self) -> None:
        """Run the physics with the robot frozen, until the objects lie still."""
        model, data = self.model, self.data
        robot = np.flatnonzero(self.robot_bodies[model.dof_bodyid])  # It comes first in `qpos` too.
        loose = np.flatnonzero(self.object_bodies[:, model.dof_bodyid].any(axis=0))
        joints, still = data.qpos[robot], 0
        for _ in range(_SETTLING_STEPS.stop):
            mujoco.mj_step(model, data)
            data.qpos[robot], data.qvel[robot] = joints, 0
            still = still + 1 if np.abs(data.qvel[loose]).max() < 0.005 else 0
            if still == _SETTLING_STEPS.start:
                break
        data.time = 0

    def _resume_gripper(self) -> None:
        """Guess the fingers' goal, which robosuite accumulates outside MuJoCo's state."""
        motors = self._robot._ref_actuators_indexes_dict["right_gripper"]
        low, high = self.model.actuator_ctrlrange[motors].T
        self._gripper.current_action = (
            2 * (self.data.actuator_length[motors] - low) / (high - low) - 1
        )
        if self.contacts.grasped:
            for _ in range(round(2 / self._gripper.speed)):
                self._gripper.format_action(np.ones(1))

    def _checked(self, state: np.ndarray) -> np.ndarray:
        state, size = np.asarray(state, float), 1 + self.model.nq + self.model.nv
        if state.shape != (size,):
            raise InputError(
                f"a state of {self.task.environment} with a {self._robot.name} has {size} numbers, "
                f"and this one has the shape {state.shape}"
            )
        if not (np.abs(state) < mujoco.mjMAXVAL).all():
            raise InputError(
                "a state holds a number that is not finite, or is too large for MuJoCo"
            )
        return state

    def _label_geoms(self) -> np.ndarray:
        bodies = np.where(self.robot_bodies, contacts.ARM, contacts.OBSTACLE)
        for index, inside in enumerate(self.object_bodies):
            bodies[inside] = index
        labels = bodies[self.model.geom_bodyid]
        labels[[self.model.body(body).geomadr[0] for body in self.task.tables]] = contacts.TABLE
        labels[self._geoms("left_finger")] = contacts.LEFT_FINGER
        labels[self._geoms("right_finger")] = contacts.RIGHT_FINGER
        return labels

    def _geoms(self, part: str) -> list[int]:
        return [self.model.geom(name).id for name in self._gripper.important_geoms[part]]


@contextmanager
def _drawing_from(rng: np.random.Generator) -> Iterator[None]:
    """Make `rng` the source of NumPy's global functions, which robosuite draws from."""
    source, state = mtrand.get_bit_generator(), np.random.get_state(legacy=False)
    mtrand.set_bit_generator(rng.bit_generator)
    try:
        yield
    finally:
        mtrand.set_bit_generator(source)
        np.random.set_state(state)  # It also holds a spare normal number.
