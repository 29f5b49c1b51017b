import os
import subprocess
import sys

import mujoco
import numpy as np
import pytest
from mujoco.rendering.classic import gl_context
from PIL import Image

from planrl.errors import InputError
from planrl.rendering import PinholeCamera, Renderer
from planrl.rendering.contents import visual_groups
from planrl.rendering.gl import shared_context

ROOM = """<mujoco>
  <visual><global offwidth="400" offheight="400"/><quality offsamples="0"/></visual>
  <asset>
    <texture name="squares" type="2d" builtin="checker" width="8" height="8" rgb1=".2 .2 .2"/>
    <material name="floor" texture="squares" texrepeat="3 3"/>
  </asset>
  <worldbody>
    <light name="lamp" pos="0 0 3" dir="0 0 -1" castshadow="false"/>
    <geom type="plane" size="1 1 1" material="floor"/>
    <camera name="top" pos="0 0 2" fovy="40"/>
    <camera name="side" pos="0 -1.5 1" xyaxes="1 0 0 0 1 2"/>
    <camera name="lens" pos="0 0 2" resolution="80 60" sensorsize=".04 .03" focal=".05 .04"
            principal=".004 -.002"/>
    <camera name="following" pos="0 -1.5 1" mode="targetbody" target="cube"/>
    <camera name="flat" pos="0 0 2" projection="orthographic"/>
    <body name="post" pos="-.3 -.2 .2">
      <geom name="post" type="box" size=".1 .1 .2" rgba="0 1 0 1"/>
    </body>
    <body name="cube" pos=".3 .2 .1">
      <freejoint/>
      <geom name="cube" type="box" size=".1 .1 .1" rgba="1 0 0 1"/>
      <camera name="wrist" pos="-.3 0 1.2"/>
    </body>
    <body name="marker" mocap="true" pos="0 .4 .3">
      <body><geom size=".05" rgba="0 0 1 1" contype="0" conaffinity="0"/></body>
    </body>
    {}
  </worldbody>
</mujoco>"""


def room(more=""):
    model = mujoco.MjModel.from_xml_string(ROOM.format(more))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


@pytest.fixture
def reference(monkeypatch):
    """Return a function that draws with `mujoco.Renderer`, in the context that works here."""

    class Shared:
        def __init__(self, *size):
            self.make_current, self.free = shared_context().make_current, lambda: None

    monkeypatch.setattr(gl_context, "GLContext", Shared, raising=False)

    def draw(model, data, camera, width, height, depth=False):
        scale = 1 if depth else 2
        renderer = mujoco.Renderer(model, scale * height, scale * width)
        if depth:
            renderer.enable_depth_rendering()
        renderer.update_scene(data, camera)
        frame = renderer.render()
        renderer.close()
        return frame if depth else np.asarray(Image.fromarray(frame).reduce(2))

    return draw


def differing(frame, other):
    """Count the pixels that differ by more than rounding."""
    assert frame.shape == other.shape
    return (np.abs(frame.astype(int) - other).max(axis=-1) > 2).sum()


def red(frame):
    return frame[..., 0].astype(int) - frame[..., 1:].max(axis=-1)


@pytest.mark.parametrize("camera", ["top", "side", "lens", "wrist", "following"])
@pytest.mark.parametrize("size", [(80, 60), (45, 71)], ids=str)
def test_frames_and_depths_are_mujocos_while_things_move(reference, camera, size):
    model, data = room()
    with Renderer(model, camera, *size) as renderer:
        for place in ((0.3, 0.2, 0.1), (-0.3, 0.1, 0.1), (-0.2, -0.3, 0.5)):
            data.qpos[:3], data.mocap_pos[0, 0] = place, -place[1]
            mujoco.mj_forward(model, data)
            assert differing(renderer.render(data), reference(model, data, camera, *size)) <= 3
            depth, expected = renderer.depth(data), reference(model, data, camera, *size, True)
            seen = expected < 10
            assert np.array_equal(np.isfinite(depth), seen)
            assert np.abs(depth - expected)[seen].max() < 1e-3


def test_frames_are_upright_and_depths_are_in_metres():
    model, data = room()
    with Renderer(model, "top", 90, 60) as renderer:
        frame, depth = renderer.render(data), renderer.depth(data)
    assert (frame.dtype, depth.dtype) == (np.uint8, np.float32)
    # The focal length is 30 / tan 20° = 82.4 pixels. The cube's top is 1.8 m away, 0.3 m to the
    # right and 0.2 m up: in column 45 + 13.7 and row 30 - 9.2.
    assert red(frame)[20, 58] > 100
    assert depth[20, 58] == pytest.approx(1.8, abs=1e-4)
    assert depth[40, 29] == pytest.approx(1.6, abs=1e-4)
    assert depth[5, 10] == pytest.approx(2, abs=1e-4)
    assert depth[30, 0] == np.inf


@pytest.mark.parametrize("camera", ["top", "side", "lens", "wrist"])
def test_intrinsics_and_projections_agree_with_the_picture(camera):
    model, data = room()
    model.geom("cube").type, model.geom("cube").size[0] = mujoco.mjtGeom.mjGEOM_SPHERE, 0.04
    with Renderer(model, camera, 160, 120) as renderer:
        frame, depth = renderer.render(data), renderer.depth(data)
    matrix, pose = renderer.intrinsics, renderer.pose(data)
    seen = np.argwhere(red(frame) > 25).mean(axis=0)[::-1]
    projected = (renderer.project(data, data.qpos[:3]) + 1) * (80, 60) - 0.5
    assert np.abs(projected - seen).max() < 0.5

    rows, columns = np.nonzero(np.isfinite(depth) & (np.ptp(frame, axis=-1) == 0))
    rays = np.linalg.solve(matrix, np.stack([columns, rows, np.ones_like(rows)])).T
    floor = pose.apply(rays * depth[rows, columns, None])
    assert len(floor) > 3000
    assert np.abs(floor[:, 2]).max() < 1e-3
    assert np.allclose((renderer.project(data, floor)[:, 0] + 1) * 80 - 0.5, columns)


CHANGES = {
    "a fixed body moves": lambda model: model.body("post").pos.put(0, 0.1),
    "it grows": lambda model: model.geom("post").size.put(0, 0.2),
    "it is painted": lambda model: model.geom("post").rgba.put(2, 1),
    "a material changes": lambda model: model.material("floor").rgba.put(0, 0),
    "the light dims": lambda model: model.light("lamp").diffuse.fill(0.1),
    "the headlight dims": lambda model: model.vis.headlight.diffuse.fill(0),
    "the camera is moved": lambda model: model.camera("side").pos.put(0, 0.2),
    "it zooms": lambda model: model.camera("side").fovy.fill(30),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_to_the_model_shows_in_the_next_frame(reference, change):
    model, data = room()
    with Renderer(model, "side", 64) as renderer:
        before = renderer.render(data)
        renderer.depth(data)
        CHANGES[change](model)
        mujoco.mj_forward(model, data)
        after, depth = renderer.render(data), renderer.depth(data)
    assert differing(after, before) > 30
    assert differing(after, reference(model, data, "side", 64, 64)) <= 3
    expected = reference(model, data, "side", 64, 64, True)
    assert np.abs(depth - expected)[expected < 10].max() < 1e-3


AWKWARD = {
    "a fixed pane": '<geom type="box" size=".5 .5 .01" pos="0 0 .6" rgba="0 0 1 .4"/>',
    "a moving pane": '<body><joint/><geom type="box" size=".5 .5 .01" pos="0 0 .6" rgba="0 0 1 .4"/></body>',  # noqa: E501
    "a translucent site": '<site size=".2" pos=".3 .2 .6" rgba="0 0 1 .4"/>',
    "a light that follows": '<light pos="0 0 1" mode="targetbody" target="cube" castshadow="false"/>',  # noqa: E501
}


@pytest.mark.parametrize("more", AWKWARD)
def test_scenes_that_cannot_be_drawn_in_layers_are_right_too(reference, more):
    model, data = room(AWKWARD[more])
    with Renderer(model, "top", 64) as renderer:
        for x in (0.3, -0.1):
            data.qpos[0] = x
            mujoco.mj_forward(model, data)
            assert differing(renderer.render(data), reference(model, data, "top", 64, 64)) <= 3


def link(collision, visual):
    return f"""<body pos="0 0 1"><joint/>
      <geom size=".2" group="{collision}" rgba="1 0 0 1"/>
      <geom size=".1" group="{visual}" rgba="0 1 0 1" contype="0" conaffinity="0"/>
    </body>"""


FLOOR = '<geom type="plane" size="1 1 1" group="{}"/>'
TABLE = '<geom type="box" size="1 1 .1"/>'
BALL = '<body pos="1 0 1"><freejoint/><geom size=".1"/></body>'
CONVENTIONS = {
    "robosuite": (FLOOR.format(1) + TABLE + link(0, 1), [1, 2]),
    "menagerie on a floor": (FLOOR.format(0) + link(3, 2), [0, 1, 2]),
    "menagerie on a table": (TABLE + link(3, 2), [0, 1, 2]),
    "menagerie with a plain ball": (link(3, 2) + BALL, [0, 1, 2]),
    "a floor among collision shapes": (FLOOR.format(0) + link(0, 2), [0, 1, 2]),
    "no visual shapes": (TABLE + BALL, [0, 1, 2]),
}


def world(contents):
    camera = '<camera pos="0 0 2"/>'
    return mujoco.MjModel.from_xml_string(
        f"<mujoco><worldbody>{camera}{contents}</worldbody></mujoco>"
    )


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_only_groups_of_collision_shapes_are_hidden(convention):
    contents, expected = CONVENTIONS[convention]
    assert visual_groups(world(contents)) == expected


@pytest.mark.parametrize("groups", [(0, 1), (3, 2)], ids=str)
def test_the_visual_shape_is_drawn_unless_another_group_is_asked_for(groups):
    model = world(link(*groups))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    visual, collision = Renderer(model, 0, 33), Renderer(model, 0, 33, groups=groups[:1])
    assert visual.depth(data)[16, 16] == pytest.approx(0.9, abs=1e-3)
    assert collision.depth(data)[16, 16] == pytest.approx(0.8, abs=1e-3)
    assert red(visual.render(data)).max() <= 0 < red(collision.render(data)).max()


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        (("tpo", 64), {}, "unknown camera 'tpo': did you mean 'top'"),
        ((9, 64), {}, "unknown camera 9"),
        (("flat", 64), {}, "orthographic"),
        (("top", 0), {}, "width is 1 to 4096 pixels, not 0"),
        (("top", 64, 48.5), {}, "height is 1 to 4096 pixels, not 48.5"),
        (("top", 64), {"groups": [6]}, "0 to 5"),
    ],
)
def test_bad_arguments_are_refused(arguments, keywords, message):
    with pytest.raises(InputError, match=message):
        Renderer(room()[0], *arguments, **keywords)


def test_a_closed_renderer_refuses_to_draw():
    model, data = room()
    with Renderer(model, "top", 8) as renderer:
        pass
    with pytest.raises(RuntimeError, match="closed"):
        renderer.render(data)


def test_a_field_of_view_gives_the_focal_length():
    matrix = PinholeCamera(room()[0], "top", 90, 60).intrinsics
    assert np.allclose(matrix, [[82.424, 0, 44.5], [0, 82.424, 29.5], [0, 0, 1]], atol=1e-3)


@pytest.mark.parametrize("backend", ["", "disable"])
def test_importing_loads_no_opengl(backend):
    code = "import sys; from planrl.rendering import Renderer; assert 'OpenGL' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"MUJOCO_GL": backend}, check=True
    )
