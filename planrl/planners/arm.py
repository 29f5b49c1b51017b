"""An arm's kinematics and geometry."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from planrl.planners import _native
from planrl.planners.arm_parts import Part
from planrl.planners.kinematics import FoldedJoint, Kinematics
from planrl.planners.mesh_files import MeshFiles
from planrl.planners.mujoco_models import read_mujoco
from planrl.planners.scans import Mesh
from planrl.planners.shapes import Shape
from planrl.planners.transforms import transform_points
from planrl.planners.urdf import MeshFile, read_srdf, read_urdf
from planrl.planners.validation import Flags, Floats, as_states, as_vector, check_names
from planrl.planners.xml_files import FilePath

if TYPE_CHECKING:
    from mujoco import MjData, MjModel

MAX_SPHERES = 2000
TOUCH_SAMPLES = 16, 1000
"""Two links always touch if they do in this many random states: first a few, and then all."""


class FoldedArm(NamedTuple):
    """An arm's spheres as the core takes them: sphere i is (x, y, z, radius) in frames[i]."""

    joints: list[FoldedJoint]
    spheres: Floats
    frames: list[int]
    pairs: np.ndarray


class SphereArm:
    """A robot's joints and links. Build one with `from_urdf` or `from_mujoco`.

    Spheres around each link rule out most contacts, and its real geometry decides the rest. States
    are joint positions in radians or metres. Positions are in metres, in the root link's frame.

    Attributes:
        joint_names: The planned joints, in the order of a state.
        bounds: Their (lows, highs), each `[D]`; ±π for a continuous joint.
        continuous: `[D]` bool, True for a joint that turns without end.
        parts: The pieces of its geometry.
        owners: `[S]`, the part that each sphere belongs to.
        radii: `[S]`, one for each sphere.
        sphere_links: The link that carries each sphere.
    """

    def __init__(self, kinematics: Kinematics, parts: Sequence[Part], tested: Flags) -> None:
        """`tested` `[P, P]` marks, above its diagonal, the parts that must not touch."""
        self.kinematics, self.parts = kinematics, tuple(parts)
        self.joint_names, self.bounds = kinematics.joint_names, kinematics.bounds
        self.continuous = kinematics.continuous
        self.owners = np.repeat(np.arange(len(parts)), [len(part.spheres) for part in parts])
        if len(self.owners) > MAX_SPHERES:
            raise ValueError(
                f"the arm needs more than {MAX_SPHERES} spheres; simplify its geometry"
            )
        frames = np.array([kinematics.mounts[part.link][0] for part in parts])
        # Parts of one rigid body never move relative to each other.
        self._tested = np.triu(tested) & np.not_equal.outer(frames, frames)
        self._frames = frames[self.owners].tolist()
        self._spheres = np.concatenate([part.spheres for part in parts])
        self.radii = self._spheres[:, 3]
        self.sphere_links = tuple(parts[owner].link for owner in self.owners.tolist())

    @cached_property
    def folded(self) -> FoldedArm:
        pairs = np.argwhere(self._tested[self.owners][:, self.owners]).copy()
        return FoldedArm(self.kinematics.folded_joints, self._spheres, self._frames, pairs)

    @cached_property
    def core(self) -> _native.Arm:
        joints, spheres, frames, pairs = self.folded
        solid = np.array([part.shape is not None for part in self.parts])
        indices = np.where(solid, solid.cumsum() - 1, -1)[self.owners].tolist()
        solids = [part.core for part in self.parts if part.shape is not None]
        native_joints = [_native.ArmJoint(*joint) for joint in joints]
        dim = len(self.joint_names)
        return _native.Arm(dim, native_joints, spheres, frames, pairs, indices, solids)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.kinematics, self.parts, self._tested)

    @classmethod
    def from_urdf(
        cls,
        urdf: FilePath,
        srdf: FilePath | None = None,
        *,
        joints: Sequence[str] | None = None,
        held: Mapping[str, float] | None = None,
        link_shapes: Mapping[str, Iterable[Shape | Mesh]] | None = None,
        ignore: Iterable[tuple[str, str]] = (),
        visuals: bool = True,
    ) -> Self:
        """Reads an arm. The two sides of a joint may touch, and so may links that always do.

        Args:
            urdf: The URDF file.
            srdf: The pairs that it disables are left out of self-collision too.
            joints: The joints to plan, in the order of a state. By default all that move by
                themselves and are not held, from the root outwards.
            held: Positions of joints that are not planned; by default the nearest to zero.
            link_shapes: Geometry, in the link's frame, to use instead of the URDF's.
            ignore: More link pairs to leave out of self-collision.
            visuals: Whether a link with no <collision> has the shape of its <visual>, or none.
        """
        robot = read_urdf(urdf, visuals)
        kinematics, files = Kinematics(robot, joints, held or {}), MeshFiles(Path(urdf), robot)
        check_names("link", link_shapes or {}, robot.links)
        shapes = {
            link: [files.load(each) if isinstance(each, MeshFile) else each for each in parts]
            for link, parts in {**robot.links, **(link_shapes or {})}.items()
        }
        if not any(shapes.values()):
            raise ValueError(f"{urdf}: no link has any geometry that collides")
        disabled = [] if srdf is None else read_srdf(srdf, robot.links)
        return cls.from_shapes(kinematics, shapes, [*ignore, *disabled])

    @classmethod
    def from_mujoco(
        cls,
        model: "MjModel",
        data: "MjData | None" = None,
        *,
        joints: Sequence[str],
        ignore: Iterable[tuple[str, str]] = (),
    ) -> Self:
        """Reads the robot that some joints belong to. Its links are the model's bodies and sites.

        The root link is the world. As in MuJoCo, a mesh stands for its convex hull, and the model's
        contact filters and exclusions apply.

        Args:
            data: The positions of all other joints; by default the model's.
            joints: The hinge or slide joints to plan, in the order of a state.
            ignore: More pairs of bodies to leave out of self-collision.
        """
        robot, shapes, filtered = read_mujoco(model, data, joints)
        return cls.from_shapes(Kinematics(robot, joints, {}), shapes, [*ignore, *filtered])

    @classmethod
    def from_shapes(
        cls,
        kinematics: Kinematics,
        shapes: Mapping[str, Iterable[Shape | Mesh]],
        ignore: Sequence[tuple[str, str]] = (),
    ) -> Self:
        """The arm whose links have these shapes, each in its own frame."""
        check_names("link", [name for pair in ignore for name in pair], kinematics.mounts)
        parts = [Part.on(kinematics, link, each) for link in shapes for each in shapes[link]]
        links = np.array([part.link for part in parts])
        frames = np.array([kinematics.mounts[link][0] for link in links])
        parents = np.array([0, *(joint.parent for joint in kinematics.folded_joints)])
        untested = np.equal.outer(parents[frames], frames)

        def tested_without(pairs: Iterable[tuple[str, str]]) -> Flags:
            for a, b in pairs:
                untested[np.ix_(links == a, links == b)] = True
            return ~(untested | untested.T)

        arm, rng = cls(kinematics, parts, tested_without(ignore)), np.random.default_rng(0)
        lows, highs = arm.bounds
        few, many = (rng.uniform(lows, highs, (n, len(lows))) for n in TOUCH_SAMPLES)
        always = [pair for pair in arm._touching(few) if not arm._apart(pair, many).any()]
        return cls(kinematics, parts, tested_without(always))

    def holding(
        self, link: str, shapes: Iterable[Shape | Mesh], touching: Iterable[str] = ()
    ) -> Self:
        """A copy of the arm with an object attached.

        Args:
            link: The link that carries the object.
            shapes: The object, in that link's frame.
            touching: Links that it may touch, besides those rigidly joined to `link`.
        """
        touching = list(touching)
        check_names("link", [link, *touching], self.kinematics.mounts)
        parts = [*self.parts, *(Part.on(self.kinematics, link, shape) for shape in shapes)]
        tested = np.pad(self._tested, (0, len(parts) - len(self.parts)))
        tested[:, len(self.parts) :] = ~np.isin([part.link for part in parts], touching)[:, None]
        return type(self)(self.kinematics, parts, tested)

    def link_poses(self, states: ArrayLike) -> dict[str, Floats]:
        """Each link's poses `[N, 4, 4]` for `states` `[N, D]`."""
        return self.kinematics.link_poses(as_states("states", states, len(self.joint_names)))

    def sphere_centers(self, states: ArrayLike) -> Floats:
        """`[N, S, 3]` for `states` `[N, D]`."""
        poses, mounts = self.link_poses(states), self.kinematics.mounts
        frames = {
            link: poses[link] @ np.linalg.inv(mounts[link][1]) for link in {*self.sphere_links}
        }
        centers = [transform_points(frames[part.link], part.spheres[:, :3]) for part in self.parts]
        return np.concatenate(centers, axis=1)

    def self_collisions(self, state: ArrayLike) -> list[tuple[str, str]]:
        """The link pairs that touch at `state` `[D]`, to explain a refusal."""
        return self._touching(as_vector("state", state, len(self.joint_names))[None])

    def _touching(self, states: Floats) -> list[tuple[str, str]]:
        """The tested pairs of links that touch in every one of `states` `[N, D]`."""
        centers, reaches = self.sphere_centers(states[:1])[0], self.radii + 5e-5
        starts = np.searchsorted(self.owners, range(len(self.parts) + 1))
        # Only the spheres of parts whose bounding boxes meet need be compared.
        lows = np.minimum.reduceat(centers - reaches[:, None], starts[:-1])
        highs = np.maximum.reduceat(centers + reaches[:, None], starts[:-1])
        meeting = (lows[:, None] <= highs).all(axis=2)
        pairs = set()
        for i, j in np.argwhere(self._tested & meeting & meeting.T):
            a, b = slice(*starts[i : i + 2]), slice(*starts[j : j + 2])
            distances = np.linalg.norm(centers[a, None] - centers[b], axis=2)
            if (distances < reaches[a, None] + reaches[b]).any():
                pairs.add((self.parts[i].link, self.parts[j].link))
        return sorted(pair for pair in pairs if not self._apart(pair, states).any())

    def _apart(self, pair: tuple[str, str], states: Floats) -> Flags:
        """`[N]` bool, True where two links do not touch."""
        kept = [index for index, part in enumerate(self.parts) if part.link in pair]
        two = SphereArm(
            self.kinematics, [self.parts[i] for i in kept], self._tested[np.ix_(kept, kept)]
        )
        return _native.ArmChecker(two.core, [], [], [], [], [], 0, 0, 1, False).states_free(states)
