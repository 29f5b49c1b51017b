"""Fast offscreen rendering of a MuJoCo camera on the CPU."""

import copy
import weakref

import mujoco
import numpy as np
from PIL import Image

from planrl.rendering.gl import shared_context

SUPERSAMPLING = 2
"""Frames are drawn this much larger and averaged down, which keeps sub-pixel positions."""


class Renderer:
    """Draws one camera, without shadows, reflections or sky.

    Rows come in OpenGL's order, which is upright for MetaWorld's cameras: they hang upside down.

    Args:
        size: The frame's height and width in pixels.
        thin: Whether to draw simplified meshes, which is several times faster.
    """

    def __init__(self, model: mujoco.MjModel, camera: str, size: int, *, thin: bool) -> None:
        self._model = model
        self._gl = shared_context()
        self._gl.make_current()

        # The context takes its meshes from a copy, so physics cannot be affected.
        drawn = copy.copy(model)
        side = size * SUPERSAMPLING
        drawn.vis.global_.offwidth = drawn.vis.global_.offheight = side
        drawn.vis.quality.offsamples = drawn.vis.quality.shadowsize = 0
        if thin:
            drawn.vis.quality.numslices, drawn.vis.quality.numstacks = 10, 4
            drawn.vis.quality.numquads = 1
            for mesh in range(drawn.nmesh):
                _thin_mesh(drawn, mesh)
        self._context = mujoco.MjrContext(drawn, mujoco.mjtFontScale.mjFONTSCALE_50)
        self.close = weakref.finalize(self, _free, self._gl, self._context)
        self.close.atexit = False

        self._scene = mujoco.MjvScene(model, maxgeom=1000)
        for flag in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._scene.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{flag}")] = False
        self._option = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._camera.fixedcamid = model.camera(camera).id
        self._viewport = mujoco.MjrRect(0, 0, side, side)
        self._background: tuple[np.ndarray, np.ndarray] | None = None

    def forget_background(self) -> None:
        """Call this after moving anything that has no joint, as a new layout does."""
        self._background = None

    def render(self, data: mujoco.MjData) -> np.ndarray:
        """Return a new frame, `[size, size, 3]` uint8.

        The textured table and floor take most of a frame's time. They are drawn once, and what
        can move is laid over them by depth.
        """
        if self._background is None:
            self._background = self._draw(data, mujoco.mjtCatBit.mjCAT_STATIC)
        background, background_depth = self._background
        moving, depth = self._draw(data, mujoco.mjtCatBit.mjCAT_DYNAMIC)
        nearer = np.flatnonzero(depth < background_depth)
        pixels = background.copy()
        pixels.reshape(-1, 3)[nearer] = moving.reshape(-1, 3)[nearer]
        return _reduce(pixels)

    def render_whole(self, data: mujoco.MjData) -> np.ndarray:
        """Return the same frame drawn in one pass: the slow reference for `render`."""
        return _reduce(self._draw(data, mujoco.mjtCatBit.mjCAT_ALL)[0])

    def _draw(self, data: mujoco.MjData, parts: mujoco.mjtCatBit) -> tuple[np.ndarray, np.ndarray]:
        side = self._viewport.width
        pixels, depth = np.empty((side, side, 3), np.uint8), np.empty((side, side), np.float32)
        self._gl.make_current()
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjv_updateScene(
            self._model, data, self._option, None, self._camera, parts, self._scene
        )
        mujoco.mjr_render(self._viewport, self._scene, self._context)
        mujoco.mjr_readPixels(pixels, depth, self._viewport, self._context)
        return pixels, depth

    def project(self, data: mujoco.MjData, points: np.ndarray) -> np.ndarray:
        """Return where world positions `[N, 3]` appear: `[N, 2]`, (right, down) in [-1, 1]."""
        camera = self._camera.fixedcamid
        local = (points - data.cam_xpos[camera]) @ data.cam_xmat[camera].reshape(3, 3)
        half_width = -local[:, 2:] * np.tan(np.radians(self._model.cam_fovy[camera]) / 2)
        return local[:, :2] / half_width


def _reduce(pixels: np.ndarray) -> np.ndarray:
    return np.array(Image.fromarray(pixels).reduce(SUPERSAMPLING))


def _free(gl: mujoco.GLContext, context: mujoco.MjrContext) -> None:
    gl.make_current()
    context.free()


def _thin_mesh(model: mujoco.MjModel, mesh: int) -> None:
    """Merge a mesh's vertices on a grid of at most 2 cm, and drop the faces that collapse."""
    start, count = model.mesh_faceadr[mesh], model.mesh_facenum[mesh]
    if count < 300:
        return
    vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
    cell = min(0.02, np.ptp(vertices, axis=0).max() / 12)
    _, first, group = np.unique(
        np.floor(vertices / cell), axis=0, return_index=True, return_inverse=True
    )
    faces = slice(start, start + count)
    model.mesh_face[faces] = first[group.ravel()][model.mesh_face[faces]]
    keep = (model.mesh_face[faces] != np.roll(model.mesh_face[faces], 1, axis=1)).all(axis=1)
    for table in (model.mesh_face, model.mesh_facenormal, model.mesh_facetexcoord):
        table[start : start + keep.sum()] = table[faces][keep]
    model.mesh_facenum[mesh] = keep.sum()
