"""MetaWorld's simulation of a task, with its obstacles added and its layouts unfrozen."""

import warnings
from typing import Any

import mujoco
import numpy as np
from metaworld.env_dict import ALL_V3_ENVIRONMENTS
from metaworld.policies import ENV_POLICY_MAP

from planrl.envs.metaworld.posing import Poser
from planrl.envs.metaworld.tasks import Task
from planrl.envs.mujoco_shapes import bounding_solid
from planrl.envs.variations import CLUTTER, CLUTTER_XML
from planrl.poses import Pose
from planrl.rendering import Renderer
from planrl.solids import Solid

ACTION_REPEAT = 2
CAMERA = "corner2"
CAMERA_POSITION = (0.75, 0.075, 0.7)
POINTING_DOWN = (1, 0, 1, 0)
ASIDE = 0.37
"""In metres, from the object. A hand that starts over it leaves no room for clutter."""
_REACHED_ASIDE = 0.62
"""How far ahead the arm reaches at the side of the table."""


class _Scene:
    """Overrides for a MetaWorld environment class.

    Attributes:
        state: MetaWorld's observation, `[39]`.
        touched_obstacle: Whether the robot touched a wall, the table's rim or the task's furniture
            at any time in the latest step; or whether it or a loose object touched clutter.
        robot_geoms: Which geoms are the robot's, as a mask.
        hand_geoms: Those from the wrist on.
    """

    task: Task
    cluttered: bool
    state: np.ndarray
    touched_obstacle = False
    _home: np.ndarray | None = None
    fullpath: str
    model: mujoco.MjModel
    data: mujoco.MjData

    def _initialize_simulation(self) -> tuple[mujoco.MjModel, mujoco.MjData]:
        spec = mujoco.MjSpec.from_file(self.fullpath)
        for index, (low, high) in enumerate(np.array(self.task.obstacles)):
            spec.worldbody.add_geom(
                name=f"obstacle{index}",
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=(low + high) / 2,
                size=(high - low) / 2,
                rgba=(0.25, 0.4, 0.7, 1.0),
            )
        if self.cluttered:
            clutter = f"<mujoco><worldbody>{CLUTTER_XML}</worldbody></mujoco>"
            spec.attach(
                mujoco.MjSpec.from_string(clutter), prefix="", frame=spec.worldbody.add_frame()
            )
        model = spec.compile()
        model.camera(CAMERA).pos = CAMERA_POSITION

        self.robot_bodies = model.body_rootid == model.body("hand").rootid
        self.robot_geoms = self.robot_bodies[model.geom_bodyid]
        self.hand_geoms = self.robot_geoms & (model.geom_bodyid >= model.body("right_l6").id)
        self._loose = ~self.robot_geoms & (model.body_weldid[model.geom_bodyid] != 0)
        self.free_bodies = free = model.jnt_bodyid[model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]
        carried = np.isin(model.body_rootid[model.geom_bodyid], free)
        table = model.geom_bodyid == model.body("tablelink").id
        self._obstacle = ~(self.robot_geoms | carried | table)
        self._obstacle[model.geom("floor").id] = False
        things = [model.geom(name).id for name, *_ in CLUTTER if self.cluttered]
        self._carried, self._clutter = carried, np.isin(range(model.ngeom), things)
        fingers = [model.body(name).id for name in ("leftclaw", "leftpad", "rightclaw", "rightpad")]
        self._fingers = np.isin(model.geom_bodyid, fingers)
        return model, mujoco.MjData(model)

    def _step_mujoco_simulation(self, ctrl: np.ndarray, n_frames: int) -> None:
        self.data.ctrl[:] = ctrl
        touching = []
        for _ in range(n_frames):
            mujoco.mj_step(self.model, self.data)
            touching.append(self.data.contact.geom.copy())
        pairs = np.concatenate(touching)
        self.touched_obstacle |= _any_between(pairs, self.robot_geoms, self._obstacle)
        self.touched_obstacle |= _any_between(pairs, self._carried, self._clutter)

    def _gripper_caging_reward(self, *arguments: Any, **options: Any) -> float:
        """MetaWorld's shaped reward is thrown away, and this part takes a fifth of a step."""
        return 0.0

    def touching_object(self, geom: int) -> bool:
        """Whether both pads press on a geom: MetaWorld's test, without its loop over contacts."""
        contacts = self.data.contact
        own = (contacts.geom == geom).any(axis=1)
        pads = (self.model.geom(f"{side}pad_geom").id for side in ("left", "right"))
        pressed = (own & (contacts.geom == pad).any(axis=1) for pad in pads)
        return all(self.data.efc_force[contacts.efc_address[each]].sum() > 0 for each in pressed)

    def _reset_hand(self) -> None:
        """Drive the hand home once, and recall the result: it takes most of a reset's time."""
        scene: Any = self
        if self._home is None:
            self.home = scene.hand_init_pos = np.array(self.task.home or scene.hand_init_pos, float)
            super()._reset_hand()  # type: ignore[misc]
            self._home = self.data.qpos.copy()
        self.data.qpos[:] = self._home
        self.data.mocap_pos[0], self.data.mocap_quat[0] = self.home, POINTING_DOWN
        mujoco.mj_kinematics(self.model, self.data)
        scene.init_tcp = scene.tcp_center

    def start_episode(
        self, rng: np.random.Generator, *, random_start: bool, aside: bool = False
    ) -> None:
        """Draw a layout, and put the hand at home, at a random start, or far to one side."""
        scene: Any = self
        # Always drawn, so that a seed gives the same layout either way.
        offset = rng.uniform(*self.task.start_offsets)
        scene.np_random = rng
        mujoco.mj_resetData(self.model, self.data)
        scene.curr_path_length = 0
        scene.reset_model()
        self.data.qacc_warmstart[:] = 0  # It was solved for with the last layout's scenery.
        if random_start:
            self._start_from(np.clip(self.home + offset, scene.mocap_low, scene.mocap_high))
        if aside:
            mujoco.mj_kinematics(self.model, self.data)
            self.read_state()
            side = np.sign(offset[0])
            places = np.vstack([self.points[0], self.data.xpos[self.free_bodies]])
            x, y, _ = places[(side * places[:, 0]).argmax()]
            start = x + side * ASIDE, min(y + offset[1], _REACHED_ASIDE), self.home[2]
            self._start_from(np.clip(start, scene.mocap_low, scene.mocap_high))
        # MetaWorld starts the box's lid 8 cm up in the air, so wait a quarter of a second.
        self._step_mujoco_simulation(np.array([-1.0, 1.0]), 100)
        mujoco.mj_forward(self.model, self.data)
        self.touched_obstacle = False
        self.read_state()
        loose = np.flatnonzero(self._loose)
        gaps = np.linalg.norm(self.data.geom_xpos[loose] - self.points[0], axis=1)
        self._object_body = self.model.geom_bodyid[loose[gaps.argmin()]]

    def _start_from(self, position: np.ndarray) -> None:
        """Put the hand there, or nearer home if that is inside the furniture."""
        poser = self.poser()
        for start in np.linspace(position, self.home, 6):
            poser.place_hand(start, opening=1)
            if not self._in_contact(self.robot_geoms, ~self.robot_geoms):
                return

    def advance(self, action: np.ndarray) -> bool:
        """Take one step, and return whether the task has succeeded."""
        self.touched_obstacle = False
        for _ in range(ACTION_REPEAT):
            self.state, *_, info = self.step(np.clip(action, -1, 1))  # type: ignore[attr-defined]
            if info["success"]:
                return True
        return False

    def expert_action(self) -> np.ndarray:
        expert = ENV_POLICY_MAP[self.task.name]()  # type: ignore[abstract]
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "Beyond [-1, 1]".
            return np.clip(expert.get_action(self.state.copy()), -1, 1)

    def read_state(self) -> None:
        self.state = self._get_obs()  # type: ignore[attr-defined]

    @property
    def points(self) -> np.ndarray:
        """The object and the goal, `[2, 3]` in metres."""
        return np.stack([self.state[4:7], self.state[-3:]])

    @property
    def objects(self) -> np.ndarray:
        """The poses of the object and the goal, `[2, 7]` float32. The goal is upright."""
        # MetaWorld's own quaternion has its w first in some tasks, last in others, or is all zero.
        w, x, y, z = self.data.xquat[self._object_body]
        return np.hstack([self.points, [(x, y, z, w), (0, 0, 0, 1)]], dtype=np.float32)

    def hand_shape(self) -> Solid:
        """Return the open gripper and the wrist about the hand's position. Call it at home."""
        bodies = np.isin(range(self.model.nbody), self.model.geom_bodyid[self.hand_geoms])
        return bounding_solid(self.model, self.data, bodies, Pose.at(self.data.body("hand").xpos))

    def refresh(self) -> None:
        """Compute all that follows from a state or a model that was changed by hand."""
        mujoco.mj_forward(self.model, self.data)
        self.read_state()

    def poser(self) -> Poser:
        return Poser(self.model, self.data)

    def camera(self, size: int, *, thin: bool) -> Renderer:
        # The published frames leave out a sliding window's glass.
        return Renderer(self.model, CAMERA, size, thin=thin, translucency=False)

    def robot_touches_object(self) -> bool:
        return self._in_contact(self.robot_geoms, self._loose)

    def fingers_touch_object(self) -> bool:
        """Whether a finger touches anything that can move."""
        return self._in_contact(self._fingers, self._loose)

    def _in_contact(self, these: np.ndarray, those: np.ndarray) -> bool:
        return _any_between(self.data.contact.geom, these, those)


def _any_between(pairs: np.ndarray, these: np.ndarray, those: np.ndarray) -> bool:
    first, second = pairs.T
    return bool((these[first] & those[second] | these[second] & those[first]).any())


def make_scene(task: Task, *, cluttered: bool = False) -> Any:
    """Return MetaWorld's environment for `task`; if `cluttered`, with `CLUTTER_XML` in it."""
    base = ALL_V3_ENVIRONMENTS[task.name]
    scene = type(base.__name__, (_Scene, base), {"task": task, "cluttered": cluttered})()
    # MetaWorld's public way in, `set_task`, replays one pickled layout for ever.
    scene._set_task_called = True
    scene._freeze_rand_vec = False
    scene._partially_observable = False
    del scene.sawyer_observation_space  # Cached with the goal clipped to zero.
    scene.seeded_rand_vec = True
    mujoco.mj_resetData(scene.model, scene.data)
    scene._reset_hand()  # Before any layout is drawn, so that none leaves a trace in the others.
    return scene
