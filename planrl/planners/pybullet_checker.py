"""Collision checks against a PyBullet scene.

The checkers see the listed bodies wherever they are at the time of the check. They ask for closest
points, since PyBullet makes no contacts between static bodies.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

from planrl.planners.checkers import SimulatorChecker
from planrl.planners.validation import Floats, as_number, check_names

BASE = -1


class PyBulletPointChecker(SimulatorChecker):
    """A ball in Cartesian space: states are `[N, 3]` positions in metres, in the world frame.

    Args:
        obstacles: Body ids.
        radius: The ball's, in metres.
        client: The physics client's id.
        resolution: The largest step along a segment, in metres.
    """

    def __init__(
        self, obstacles: Iterable[int], *, radius: float, client: int = 0, resolution: float = 0.002
    ) -> None:
        super().__init__(3, resolution)
        radius = as_number("radius", radius, positive=True)
        self._obstacles = list(obstacles)
        self._scene = _Scene(client, self._obstacles)
        # A shape without a body takes no part in the simulation.
        self._probe = self._scene.call(
            "createCollisionShape", self._scene.bullet.GEOM_SPHERE, radius=radius
        )

    def _state_free(self, state: Floats) -> bool:
        probe = {"collisionShapeA": self._probe, "collisionShapePositionA": state.tolist()}
        return not any(self._scene.within(0.0, -1, body, **probe) for body in self._obstacles)


class PyBulletJointChecker(SimulatorChecker):
    """A robot in joint space: states are `[N, D]` joint positions in radians or metres.

    The robot is posed for each check, and its joint positions and velocities are then put back. Do
    not step the simulation from another thread meanwhile. Links that the joints do not move are
    not tested against the obstacles, nor are the two sides of a joint against each other.

    Args:
        robot: The robot's body id.
        obstacles: Body ids.
        joints: The names of the joints to plan, in the order of a state; by default all that move.
        ignore: Pairs of link names to leave out of self-collision.
        clearance: Metres that the robot keeps from the obstacles.
        client: The physics client's id.
        resolution: The largest Euclidean step along a segment, in joint space.
    """

    def __init__(
        self,
        robot: int,
        obstacles: Iterable[int],
        *,
        joints: Sequence[str] | None = None,
        ignore: Iterable[tuple[str, str]] = (),
        clearance: float = 0.0,
        client: int = 0,
        resolution: float = 1 / 32,
    ) -> None:
        self._robot, self._obstacles = robot, [body for body in obstacles if body != robot]
        self._clearance = as_number("clearance", clearance)
        self._scene = scene = _Scene(client, [robot, *self._obstacles])
        # In PyBullet, joint i carries link i, and parents come before their children.
        infos = [scene.call("getJointInfo", robot, i) for i in scene.links(robot)[1:]]
        scalar = scene.bullet.JOINT_REVOLUTE, scene.bullet.JOINT_PRISMATIC
        movable = {info[1].decode(): info[0] for info in infos if info[2] in scalar}
        joints = list(movable) if joints is None else joints
        check_names("joint", joints, movable, distinct=True)
        if not joints:
            raise ValueError(f"body {robot} has no joint to plan")
        super().__init__(len(joints), resolution)
        self._joints = [movable[name] for name in joints]

        names = {BASE: scene.call("getBodyInfo", robot)[0].decode()}
        mover = {BASE: BASE}  # the nearest planned joint above each link
        sides = set()
        for link, *_, name, _, _, _, parent in infos:
            names[link] = name.decode()
            mover[link] = link if link in self._joints else mover[parent]
            sides.add(frozenset((mover[link], mover[parent])))
        ignored = {frozenset(pair) for pair in ignore}
        check_names("link", [name for pair in ignored for name in pair], names.values())
        solid = [link for link in names if scene.call("getCollisionShapeData", robot, link)]
        self._moving = [link for link in solid if mover[link] != BASE]
        self._pairs = [
            (a, b)
            for a, b in combinations(solid, 2)
            if mover[a] != mover[b]
            and frozenset((mover[a], mover[b])) not in sides
            and frozenset((names[a], names[b])) not in ignored
        ]

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        saved = self._scene.call("getJointStates", self._robot, self._joints)
        try:
            yield
        finally:
            for joint, (position, velocity, *_) in zip(self._joints, saved, strict=True):
                self._scene.call("resetJointState", self._robot, joint, position, velocity)

    def _state_free(self, state: Floats) -> bool:
        scene, robot = self._scene, self._robot
        for joint, position in zip(self._joints, state.tolist(), strict=True):
            scene.call("resetJointState", robot, joint, position)
        return not any(
            scene.within(self._clearance, robot, body, linkIndexA=link)
            for link in reversed(self._moving)
            for body in self._obstacles
        ) and not any(
            scene.within(0.0, robot, robot, linkIndexA=a, linkIndexB=b) for a, b in self._pairs
        )


class _Scene:
    """One physics client, with distances measured between the true surfaces of some bodies."""

    def __init__(self, client: int, bodies: Sequence[int]) -> None:
        try:
            import pybullet
        except ImportError:
            raise ImportError(
                "the PyBullet checkers need pybullet: pip install -e '.[pybullet]' in the clone"
            ) from None
        self.bullet, self._client = pybullet, client
        if not self.call("isConnected"):
            raise ValueError(f"PyBullet client {client} is not connected")
        known = [self.call("getBodyUniqueId", i) for i in range(self.call("getNumBodies"))]
        # Bullet grows each convex mesh by its collision margin, 1 mm by default.
        self._margins: dict[tuple[int, int], float] = {}
        for body in bodies:
            if body not in known:
                raise ValueError(f"PyBullet client {client} has no body {body!r}")
            for link in self.links(body):
                kinds = {shape[2] for shape in self.call("getCollisionShapeData", body, link)}
                margin = self.call("getDynamicsInfo", body, link)[11]
                # A concave mesh reports no vertices, and may report a margin that it does not use.
                if (
                    kinds == {pybullet.GEOM_MESH}
                    and margin
                    and self.call("getMeshData", body, link)[0]
                ):
                    self._margins[body, link] = margin

    def call(self, function: str, *args: object, **kwargs: object) -> Any:
        return getattr(self.bullet, function)(*args, physicsClientId=self._client, **kwargs)

    def links(self, body: int) -> range:
        return range(BASE, self.call("getNumJoints", body))

    def within(self, distance: float, a: int, b: int, **which: object) -> bool:
        """Whether bodies `a` and `b`, or the parts that `which` selects, come this close."""
        margin = self._margins.get
        return any(
            point[8] + margin((a, point[3]), 0.0) + margin((b, point[4]), 0.0) <= distance
            for point in self.call("getClosestPoints", a, b, distance, **which)
        )
