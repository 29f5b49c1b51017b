"""Collision checks against a PyBullet scene.

The checkers see the listed bodies wherever they are at the time of the check. They ask for closest
points, since PyBullet makes no contacts between static bodies.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

import numpy as np

from planrl.planners.advancing import LEAST_GAP, SimulatorChecker
from planrl.planners.validation import Floats, as_number, check_names

BASE = -1
LOOK_AHEAD = 0.1
"""Wider gaps are not measured, in metres."""
UNLIMITED_SLIDE = 10.0


class PyBulletPointChecker(SimulatorChecker):
    """A ball in Cartesian space: states are `[N, 3]` positions in metres, in the world frame.

    Args:
        obstacles: Body ids.
        radius: The ball's, in metres.
        client: The physics client's id.
        resolution: Has no effect, since segments are tested along their whole length.
    """

    def __init__(
        self, obstacles: Iterable[int], *, radius: float, client: int = 0, resolution: float = 0.002
    ) -> None:
        super().__init__(3)
        radius = as_number("radius", radius, positive=True)
        self._obstacles = list(obstacles)
        self._scene = _Scene(client, self._obstacles)
        # A shape without a body takes no part in the simulation.
        self._probe = self._scene.call(
            "createCollisionShape", self._scene.bullet.GEOM_SPHERE, radius=radius
        )

    def _state_free(self, state: Floats) -> bool:
        return self._gap(state, 0.0) > 0

    def _leeway(self, state: Floats, way: Floats, most: float, least_gap: float) -> float:
        travel = most * float(np.linalg.norm(way))
        gap = min(self._gap(state, reach := travel + least_gap, sharp=True), reach)
        return 0 if gap < least_gap else most if gap >= travel else most * gap / travel

    def _gap(self, state: Floats, reach: float, sharp: bool = False) -> float:
        probe: Any = {"collisionShapeA": self._probe, "collisionShapePositionA": state.tolist()}
        return min(
            (self._scene.gap(reach, -1, body, sharp=sharp, **probe) for body in self._obstacles),
            default=np.inf,
        )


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
        resolution: Has no effect, since segments are tested along their whole length.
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
        super().__init__(len(joints))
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
        pairs = [
            (a, b)
            for a, b in combinations(solid, 2)
            if mover[a] != mover[b]
            and frozenset((mover[a], mover[b])) not in sides
            and frozenset((names[a], names[b])) not in ignored
        ]
        moving = [link for link in reversed(solid) if mover[link] != BASE]
        # Each test is another body, the two links, and the clearance between them.
        self._tests: list[tuple[int, Any, float]] = [
            (body, {"linkIndexA": link}, self._clearance)
            for link in moving
            for body in self._obstacles
        ]
        self._tests += [(robot, {"linkIndexA": a, "linkIndexB": b}, 0.0) for a, b in pairs]
        levers = {link: self._levers_of(link, infos) for link in solid}
        # A joint that carries both links does not change their gap.
        rows = [levers[link] for link in moving for _ in self._obstacles]
        rows += [(levers[a] + levers[b]) * (levers[a] * levers[b] == 0) for a, b in pairs]
        self._levers = np.reshape(rows, (-1, len(joints)))

    def _levers_of(self, link: int, infos: Sequence[Any]) -> Floats:
        """`[D]`: the most that a point of the link moves for a unit of each joint, in metres."""
        scene, levers = self._scene, np.zeros(len(self._joints))
        corners = np.array(scene.call("getAABB", self._robot, link))
        reach = 0.0
        while link != BASE:
            origin = scene.call("getLinkState", self._robot, link, computeForwardKinematics=True)[4]
            reach += float(np.linalg.norm(np.abs(corners - origin).max(axis=0)))
            _, _, kind, *_, parent = info = infos[link]
            slides = kind == scene.bullet.JOINT_PRISMATIC
            if link in self._joints:
                levers[self._joints.index(link)] = 1 if slides else reach
            if slides:
                reach += info[9] - info[8] if info[9] >= info[8] else UNLIMITED_SLIDE
            link, corners = parent, np.array([origin])
        return levers

    @contextmanager
    def _borrowed(self) -> Iterator[None]:
        saved = self._scene.call("getJointStates", self._robot, self._joints)
        try:
            yield
        finally:
            for joint, (position, velocity, *_) in zip(self._joints, saved, strict=True):
                self._scene.call("resetJointState", self._robot, joint, position, velocity)

    def _state_free(self, state: Floats) -> bool:
        self._pose(state)
        gap, robot = self._scene.gap, self._robot
        return all(gap(kept, robot, body, **links) > kept for body, links, kept in self._tests)

    def _leeway(self, state: Floats, way: Floats, most: float, least_gap: float) -> float:
        self._pose(state)
        for (body, links, kept), speed in zip(self._tests, self._levers @ np.abs(way), strict=True):
            reach = min(most * speed, LOOK_AHEAD) + least_gap
            gap = min(
                self._scene.gap(kept + reach, self._robot, body, sharp=True, **links) - kept, reach
            )
            # Some links always pass close by each other, and that must not forbid all shortcuts.
            if gap < (LEAST_GAP if body == self._robot else least_gap):
                return 0
            most = most if gap >= most * speed else gap / speed
        return most

    def _pose(self, state: Floats) -> None:
        for joint, position in zip(self._joints, state.tolist(), strict=True):
            self._scene.call("resetJointState", self._robot, joint, position)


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
        self._margins: dict[tuple[int, ...], float] = {}
        # It also rounds off a box's corners, which can hide this much of each link.
        self._rounding: dict[tuple[int, ...], float] = {}
        for body in bodies:
            if body not in known:
                raise ValueError(f"PyBullet client {client} has no body {body!r}")
            for link in self.links(body):
                kinds = {shape[2] for shape in self.call("getCollisionShapeData", body, link)}
                margin = self.call("getDynamicsInfo", body, link)[11]
                if kinds & {pybullet.GEOM_BOX, pybullet.GEOM_CYLINDER}:
                    self._rounding[body, link] = (3**0.5 - 1) * margin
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

    def gap(self, reach: float, a: int, b: int, *, sharp: bool = False, **which: Any) -> float:
        """The distance between bodies, or the parts that `which` selects; infinite past `reach`.

        With `sharp`, it is the least that it can be if their corners are.
        """
        rounding = self._rounding if sharp else {}
        points = self.call(
            "getClosestPoints", a, b, reach + 2 * max(rounding.values(), default=0), **which
        )

        def excess(*link: int) -> float:
            return self._margins.get(link, 0.0) - rounding.get(link, 0.0)

        return min((p[8] + excess(a, p[3]) + excess(b, p[4]) for p in points), default=np.inf)
