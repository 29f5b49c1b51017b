"""Fast offscreen rendering of a MuJoCo camera on the CPU."""

import copy
import weakref
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np
from PIL import Image

from planrl.errors import InputError
from planrl.rendering.camera import PinholeCamera
from planrl.rendering.contents import Contents, visual_groups
from planrl.rendering.gl import shared_context
from planrl.rendering.thinning import thin_shapes

SUPERSAMPLING = 2
"""Frames are drawn this much larger and averaged down, which keeps sub-pixel positions."""

_Layer = tuple[np.ndarray, np.ndarray]
"""Colours and the depth buffer, with the bottom row first."""


class Renderer(PinholeCamera):
    """Draws one camera of any MuJoCo model, upright, without shadows, reflections or sky.

    A frame depends only on the model and the data, whose positions must be up to date. Meshes and
    textures are read once, when the renderer is built.

    Args:
        camera: Its name or index.
        width: In pixels.
        height: In pixels; by default the same.
        thin: Whether to draw simplified meshes. That is several times faster, and moves their
            surfaces by up to a few centimetres. With `[nbody]` bool, only those bodies' meshes are.
        groups: The groups of geoms to draw; by default, the visual ones.
        translucency: Whether translucent shapes must be drawn rightly, which makes frames that
            have some slower. Otherwise a fixed camera may leave them out.
    """

    def __init__(
        self,
        model: mujoco.MjModel,
        camera: str | int,
        width: int,
        height: int | None = None,
        *,
        thin: bool | np.ndarray = False,
        groups: Sequence[int] | None = None,
        translucency: bool = True,
    ) -> None:
        super().__init__(model, camera, width, height)
        groups = visual_groups(model) if groups is None else groups
        if not set(groups) <= set(range(mujoco.mjNGROUP)):
            raise InputError(f"groups of geoms are 0 to {mujoco.mjNGROUP - 1}, not {groups!r}")
        self._contents, self._translucency = Contents(model, self.id, groups), translucency
        self._gl = shared_context()
        self._gl.make_current()

        # The context takes its meshes from a copy, so physics cannot be affected.
        drawn = copy.copy(model)
        drawn.vis.global_.offwidth = self.width * SUPERSAMPLING
        drawn.vis.global_.offheight = self.height * SUPERSAMPLING
        drawn.vis.quality.offsamples = drawn.vis.quality.shadowsize = 0
        if np.any(thin):
            thin_shapes(drawn, thin if isinstance(thin, np.ndarray) else None)
        self._context = mujoco.MjrContext(drawn, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._free = weakref.finalize(self, _free, self._gl, self._context)
        self._free.atexit = False

        room = 1000 + model.ngeom + model.nsite + 2 * model.nwrap
        self._scene = mujoco.MjvScene(model, maxgeom=room)
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        self._option = mujoco.MjvOption()
        self._option.geomgroup[:] = np.isin(range(mujoco.mjNGROUP), groups)
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._camera.fixedcamid = self.id
        self._backgrounds: dict[int, tuple[bytes, _Layer]] = {}

    def render(self, data: mujoco.MjData) -> np.ndarray:
        """Return a new frame, `[height, width, 3]` uint8.

        Textured tables and floors take most of a frame's time. Where it is safe, they are kept
        from an earlier frame, and what can move is laid over them by depth.
        """
        blended = self._translucency and self.sees(data, *self._contents.translucent(data)).any()
        if blended or not self._contents.steady:
            return self.render_whole(data)
        return _finish(self._layered(data, SUPERSAMPLING)[0])

    def render_whole(self, data: mujoco.MjData) -> np.ndarray:
        """Return the same frame drawn in one pass: the slow reference for `render`."""
        return _finish(self._draw(data, mujoco.mjtCatBit.mjCAT_ALL, SUPERSAMPLING)[0])

    def depth(self, data: mujoco.MjData) -> np.ndarray:
        """Return how far ahead the surface at the middle of each pixel is, along the camera's z.

        Returns:
            `[height, width]` float32, in metres; infinite where there is none. Translucent shapes
            are not seen.
        """
        return self.rgbd(data)[1]

    def rgbd(self, data: mujoco.MjData) -> tuple[np.ndarray, np.ndarray]:
        """Return the colour at the middle of each pixel, `[height, width, 3]`, and `depth`."""
        # Averaging a larger frame would put points in the air, between an edge and what is behind.
        if self._contents.steady:
            pixels, buffer = self._layered(data, 1)
        else:
            pixels, buffer = self._draw(data, mujoco.mjtCatBit.mjCAT_ALL, 1)
        near, far = self._scene.camera[0].frustum_near, self._scene.camera[0].frustum_far
        buffer = buffer[::-1]
        metres = np.float32(near) / ((1 - buffer) + buffer * np.float32(near / far))
        metres[buffer == 1] = np.inf
        return pixels[::-1], metres

    def close(self) -> None:
        """Free its memory in OpenGL now, and not when it is collected."""
        self._free()

    def __enter__(self) -> "Renderer":
        return self

    def __exit__(self, *error: Any) -> None:
        self.close()

    def _layered(self, data: mujoco.MjData, scale: int) -> _Layer:
        background, background_depth = self._background(data, scale)
        moving, depth = self._draw(data, mujoco.mjtCatBit.mjCAT_DYNAMIC, scale)
        nearer = np.flatnonzero(depth < background_depth)
        pixels = background.copy()
        pixels.reshape(-1, 3)[nearer] = moving.reshape(-1, 3)[nearer]
        return pixels, np.minimum(depth, background_depth)

    def _background(self, data: mujoco.MjData, scale: int) -> _Layer:
        key = self._contents.background(data)
        if scale not in self._backgrounds or self._backgrounds[scale][0] != key:
            self._backgrounds[scale] = key, self._draw(data, mujoco.mjtCatBit.mjCAT_STATIC, scale)
        return self._backgrounds[scale][1]

    def _draw(self, data: mujoco.MjData, parts: mujoco.mjtCatBit, scale: int) -> _Layer:
        if not self._free.alive:
            raise RuntimeError("this renderer is closed")
        shape = self.height * scale, self.width * scale
        viewport = mujoco.MjrRect(0, 0, shape[1], shape[0])
        pixels, depth = np.empty((*shape, 3), np.uint8), np.empty(shape, np.float32)
        self._gl.make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjv_updateScene(
            self._model, data, self._option, None, self._camera, parts, self._scene
        )
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, depth, viewport, self._context)
        return pixels, depth


def _finish(pixels: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(pixels).reduce(SUPERSAMPLING))[::-1].copy()


def _free(gl: "mujoco.GLContext", context: mujoco.MjrContext) -> None:
    gl.make_current()
    context.free()
