"""Three ways in which a real room differs from the demonstrations, for scoring in MuJoCo.

Lengths are in metres, and positions are in MuJoCo's world.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

SHIFT = 0.1
LIGHT, CAST, KNOCK = (0.5, 1.5), 0.3, np.radians(5)
CLUTTER = (
    ("clutter0", "cylinder", (0.025, 0.15)),
    ("clutter1", "box", (0.04, 0.025, 0.03)),
    ("clutter2", "ellipsoid", (0.045, 0.03, 0.035)),
)
"""The name, the type and the size of each unseen thing. The first is the one in the way."""
CLUTTER_XML = "".join(
    f'<body name="{name}" pos="{9 + index} 9 -9"><geom name="{name}" type="{kind}" group="1" '
    f'size="{" ".join(map(str, size))}" contype="1" conaffinity="1"/></body>'
    for index, (name, kind, size) in enumerate(CLUTTER)
)
"""Fixed bodies for a model's world. They wait out of sight."""
ROOM, GAP = 0.15, 0.06
"""How far clutter stands from the hand's start, the object and the goal; and from any shape."""
_HEIGHTS = (0.18, 0.26)
_EDITED = (
    *("light_diffuse", "light_ambient", "light_specular"),
    *("geom_matid", "geom_rgba", "cam_quat"),
)


class Variations:
    """Changes a scene as `reset`'s options ask, and undoes that before the next episode.

    Args:
        model: It holds `CLUTTER_XML`.
        tables: The bodies whose first colliding geom is a surface to work on.
        loose: The free bodies that the task is about.
        cameras: The names of those that may be knocked.
        refresh: Computes all that follows from a changed state.

    Attributes:
        settings: The options of each score. Only a loose object can be disturbed.
        clutter: `[ngeom]` bool.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        *,
        tables: Sequence[str],
        loose: Sequence[int],
        cameras: Sequence[str],
        refresh: Callable[[], None],
    ) -> None:
        self._model, self._data, self._refresh = model, data, refresh
        self._loose, self._cameras = list(loose), cameras
        self._things = [model.body(name).id for name, *_ in CLUTTER]
        self.clutter = np.isin(model.geom_bodyid, self._things)
        self._tables = np.isin(model.geom_bodyid, [model.body(name).id for name in tables])
        self._solid = (model.geom_contype | model.geom_conaffinity) != 0
        self._solid &= model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
        tops = [
            np.flatnonzero(self._solid & (model.geom_bodyid == model.body(name).id))[0]
            for name in tables
        ]
        self._tops = np.array(tops)
        headlight = model.vis.headlight
        self._arrays = [getattr(model, name) for name in _EDITED]
        self._arrays += [headlight.ambient, headlight.diffuse, headlight.specular]
        self._original = [array.copy() for array in self._arrays]
        self._parked = model.body_pos[self._things]
        names = ["disturbed"] * bool(self._loose) + ["restyled", "cluttered"]
        self.settings = {name: {name: True} for name in names}
        self._due: tuple[int, bool, float] | None = None

    def undo(self) -> None:
        """Call this before a layout is drawn."""
        for array, original in zip(self._arrays, self._original, strict=True):
            array[:] = original
        self._model.body_pos[self._things], self._due = self._parked, None

    def begin(
        self, options: Mapping[str, Any], rng: np.random.Generator, route: np.ndarray
    ) -> None:
        """Call this after it.

        Args:
            route: `[3, 3]`: the hand's start, the object and where that has to go.
        """
        self._rng, self._starts = rng, self._data.xpos.copy()
        self._handle = np.zeros(3)  # From the object's middle to where it is held.
        if self._loose:
            handles = route[1] - self._starts[self._loose]
            nearest = np.linalg.norm(handles, axis=1).argmin()
            self._handle = handles[nearest]
            if options.get("disturbed"):
                self._due = self._loose[nearest], rng.random() < 0.5, rng.uniform(0.08, 0.14)
        if options.get("restyled"):
            self._restyle(rng)
        if options.get("cluttered"):
            self._place_clutter(rng, route)
        self._refresh()

    def step(self, hand: np.ndarray) -> bool:
        """Disturb the object once: as the hand `[3]` closes in on it, or once it has moved 4 cm.

        Returns:
            Whether it has just been. That undoes the work so far, so the time limit begins anew.
        """
        if self._due is None:
            return False
        body, from_hand, near = self._due
        place = self._data.xpos[body]
        taken = np.linalg.norm(place - self._starts[body]) > 0.04
        closing_in = not from_hand and np.linalg.norm(place + self._handle - hand) < near
        if (taken or closing_in) and self._shift(body):
            self._due = None
        return self._due is None

    def _shift(self, body: int) -> bool:
        """Move a body sideways to where it is free, over a table. If it was lifted, it falls."""
        model, data = self._model, self._data
        joint = model.body_jntadr[body]
        position = data.qpos[model.jnt_qposadr[joint] :][:3]
        before, own = position.copy(), model.body_rootid[model.geom_bodyid] == body
        for angle in self._rng.uniform(0, 2 * np.pi) + self._rng.permutation(12) * np.pi / 6:
            position[:2] = before[:2] + SHIFT * np.array([np.cos(angle), np.sin(angle)])
            free = self._table_under(position, margin=0.04) is not None
            for position[2] in (self._starts[body, 2], before[2]):
                self._refresh()
                pairs = data.contact.geom[own[data.contact.geom].sum(axis=1) == 1]
                free &= bool(np.isin(pairs[~own[pairs]], self._tops).all())
            if free:
                data.qvel[model.jnt_dofadr[joint] :][:6] = 0
                self._refresh()
                return True
        position[:] = before
        self._refresh()
        return False

    def _restyle(self, rng: np.random.Generator) -> None:
        model, headlight = self._model, self._model.vis.headlight
        gain = rng.uniform(*LIGHT) * rng.uniform(1 - CAST, 1 + CAST, 3)
        for lights in (model.light_diffuse, model.light_ambient, model.light_specular):
            lights *= gain
        for light in (headlight.diffuse, headlight.ambient, headlight.specular):
            light *= gain
        textured = np.flatnonzero((model.mat_texid >= 0).any(axis=1))
        others = np.setdiff1d(textured, model.geom_matid[self._tables])
        model.geom_matid[self._tables] = rng.choice([-1, *others])
        model.geom_rgba[self._tables, :3] = rng.uniform(0.2, 1, 3)
        for name in self._cameras:
            axis = rng.normal(size=3)
            turn = axis / np.linalg.norm(axis) * rng.uniform(0, KNOCK)
            mujoco.mju_quatIntegrate(model.camera(name).quat, turn, 1)

    def _place_clutter(self, rng: np.random.Generator, route: np.ndarray) -> None:
        """Stand the first thing as near to the route as it may be, and the others anywhere."""
        model, data = self._model, self._data
        line = np.linspace(route[:-1, :2], route[1:, :2], 40).reshape(-1, 2)
        ends = np.vstack([route, route[2] + self._handle])[:, :2]
        for index, body in enumerate(self._things):
            spots = rng.uniform(ends.min(axis=0) - 0.3, ends.max(axis=0) + 0.3, (200, 2))
            if index == 0:
                off = np.linalg.norm(spots[:, None] - line, axis=2).min(axis=1)
                spots = np.vstack([rng.permutation(line), spots[off.argsort()]])
            geom = model.body_geomadr[body]
            half = model.geom_aabb[geom, 5]
            height = rng.uniform(*_HEIGHTS) if index == 0 else 2 * half
            angle = rng.uniform(0, np.pi)
            model.body_quat[body] = np.cos(angle), 0, 0, np.sin(angle)
            model.geom_rgba[geom] = *rng.uniform(0.1, 1, 3), 1
            others = np.flatnonzero(self._solid & ~self._tables & (model.geom_bodyid != body))
            for spot in spots[(np.linalg.norm(spots[:, None] - ends, axis=2) >= ROOM).all(axis=1)]:
                if (top := self._table_under(spot, margin=0.03)) is None:
                    continue
                model.body_pos[body] = *spot, top + height - half
                mujoco.mj_kinematics(model, data)
                if all(
                    mujoco.mj_geomDistance(model, data, geom, g, GAP, None) >= GAP for g in others
                ):
                    break
            else:
                model.body_pos[body] = self._parked[index]

    def _table_under(self, position: np.ndarray, margin: float) -> float | None:
        """Return the height of the table top that a position is over, at least `margin` inside."""
        model, data = self._model, self._data
        for geom in self._tops:
            half = np.abs(data.geom_xmat[geom].reshape(3, 3)) @ model.geom_size[geom]
            if (np.abs(position[:2] - data.geom_xpos[geom, :2]) < half[:2] - margin).all():
                return float(data.geom_xpos[geom, 2] + half[2])
        return None
