"""Objects and obstacles from depth, against where they were put."""

import copy

import mujoco
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tabletop import HOME, POST_HEIGHT, POST_RADIUS, Tabletop, lying

from planrl.data.episode import stack
from planrl.embodiment import CameraSpec, Embodiment
from planrl.errors import InputError
from planrl.observations import seen_shapes
from planrl.perception import ObjectTracker
from planrl.perception.objects.space import columns
from planrl.poses import Pose
from planrl.solids import Solid

pytestmark = pytest.mark.xdist_group("objects")
LAYOUTS = [
    {"ell": lying(-0.1, -0.05, 0.3), "pad": lying(0.12, 0.02)},
    {"ell": lying(0.05, -0.1, 2.0), "pad": lying(-0.1, 0.1)},
    {"ell": lying(0.1, 0.05, -1.5), "pad": lying(-0.05, -0.1)},
]
NEW = {"ell": lying(-0.04, 0.0, 1.1), "pad": lying(0.13, -0.08)}


def discovered(room, layouts, hand=(0, 0, 0.1)):
    tracker = ObjectTracker(room.embodiment)
    tracker.discover([stack([room.see(**each), room.see(hand, **each)]) for each in layouts])
    return tracker


class Watch:
    """A tracker, whose frame for the block is tied to the block's own by the first layout."""

    def __init__(self, room, tracker):
        self.room, self.tracker = room, tracker
        self.index = tracker.names.index("red object")
        self.offset = tracker.findings.starts[self.index, 0].inverse() @ LAYOUTS[0]["ell"]

    def block(self, frames=1, **scene):
        for _ in range(frames):
            self.seen = self.tracker.annotate(self.room.see(**scene))
        return Pose.from_vector(self.seen["objects"][self.index]) @ self.offset


@pytest.fixture(scope="module")
def found():
    return discovered(Tabletop(), LAYOUTS)


@pytest.fixture
def watch(found):
    return Watch(Tabletop(), copy.deepcopy(found))


def test_what_moves_between_demonstrations_is_an_object_and_the_walls_are_not(found):
    assert sorted(found.names) == ["blue object", "red object"]
    assert found.findings.region.table == pytest.approx(0, abs=1e-3)
    found.check_distinct([0, 1])


def test_an_object_is_found_at_any_angle(watch):
    for angle in np.linspace(-3, 3, 9):
        watch.tracker.reset()
        block = watch.block(ell=(true := lying(0.02 * angle, -0.03, angle)), pad=lying(0.15, 0.1))
        # A pixel is 4 mm, and some of these angles show sides that no demonstration did.
        assert block.distance_to(true) < 0.01 and block.angle_to(true) < np.radians(10)


def test_a_knocked_camera_another_light_and_another_table_are_corrected_for(watch):
    model = watch.room.model
    mujoco.mju_quatIntegrate(model.camera("eye").quat, np.radians([3.0, 3.5, 1.9]), 1)
    for light in (model.light_diffuse, model.vis.headlight.diffuse, model.vis.headlight.ambient):
        light *= np.array([0.75, 0.55, 0.4], np.float32)
    model.geom("table").rgba = 0.2, 0.3, 0.9, 1
    assert watch.block(**NEW).distance_to(NEW["ell"]) < 0.006
    stated = Pose.from_vector(watch.seen["eye_pose"])
    assert np.degrees(stated.angle_to(watch.tracker.views[0].pose)) == pytest.approx(5, abs=0.3)


def test_a_camera_that_is_knocked_in_mid_episode_moves_nothing(watch):
    watch.block(**NEW)
    mujoco.mju_quatIntegrate(watch.room.model.camera("eye").quat, np.radians([3.0, 2.0, 0]), 1)
    assert watch.block(8, **NEW).distance_to(NEW["ell"]) < 0.006


@pytest.mark.parametrize(("opening", "taken"), [(0.4, True), (1.0, False)])
def test_a_hidden_object_goes_with_closed_fingers_and_stays_under_open_ones(watch, opening, taken):
    grasp, ell = NEW["ell"].position, NEW["ell"]
    for hand in np.linspace(HOME, grasp, 12):
        watch.block(hand=hand, **NEW)
    for rise in np.linspace(0, 0.12, 13):
        up = Pose.at((0, 0, rise))
        true = up @ ell if taken else ell
        block = watch.block(hand=up.apply(grasp), opening=opening, ell=true, pad=NEW["pad"])
    assert block.distance_to(true) < 0.006


def test_a_carried_object_is_followed_between_the_frames_that_are_read(watch):
    room, tracker = watch.room, ObjectTracker(watch.room.embodiment, look_every=4)
    tracker.load_arrays(watch.tracker.arrays())
    grasp, ell = NEW["ell"].position, NEW["ell"]
    steps = [(hand, 1.0, ell) for hand in np.linspace(HOME, grasp, 12)]
    ups = [Pose.at((0, 0, rise)) for rise in np.linspace(0, 0.18, 13)]
    steps += [(up.apply(grasp), 0.4, up @ ell) for up in ups]
    read = []
    for hand, opening, true in steps:
        frame = room.see(hand=hand, opening=opening, ell=true, pad=NEW["pad"])
        read.append(tracker.looks_next)
        if not read[-1]:
            del frame["eye"], frame["eye_depth"]
        block = Pose.from_vector(tracker.annotate(frame)["objects"][watch.index]) @ watch.offset
        assert block.distance_to(true) < 0.01
    assert read[:5] == [True, False, False, False, True] and sum(read[-8:]) == 2


def test_an_object_that_is_snatched_away_does_not_sink_into_the_table_with_the_hand(watch):
    grasp, true = NEW["ell"].position, lying(-0.14, -0.09, 1.1)
    for hand in np.linspace(HOME, np.add(grasp, (0, 0, 0.01)), 12):
        watch.block(hand=hand, opening=1.0, **NEW)
    for drop in np.linspace(0, 0.05, 6):
        block = watch.block(hand=grasp - (0, 0, drop), opening=0.4, ell=true, pad=NEW["pad"])
        assert block.position[2] > true.position[2] - 0.01
    assert block.distance_to(true) < 0.01


def test_an_object_that_is_found_in_the_air_is_followed_down(watch):
    watch.block(2, **NEW)
    true = lying(-0.12, -0.06, 1.1)
    for height in (0.02, 0.018, 0.01, 0, 0):
        block = watch.block(ell=Pose.at((0, 0, height)) @ true, pad=NEW["pad"])
    assert abs(block.position[2] - true.position[2]) < 0.004


def test_an_object_that_is_moved_is_found_again(watch):
    watch.block(**NEW)
    true = lying(-0.12, -0.06, -0.4)
    assert watch.block(4, ell=true, pad=NEW["pad"]).distance_to(true) < 0.006


def test_a_new_thing_becomes_an_obstacle_until_it_is_seen_to_be_gone(watch):
    top = np.array([-0.18, 0.05, POST_HEIGHT - 0.003])

    def gap():
        return seen_shapes(watch.seen).scenery.distances(top).min()

    watch.block(4, **NEW)
    assert gap() > 0.1 and watch.seen["changes"] <= 1
    before = watch.seen["changes"]
    watch.block(2, **NEW, post=lying(*top[:2]))
    assert gap() < 0 and watch.seen["changes"] > before
    beside = np.add(top, (POST_RADIUS + 0.02, 0, 0))
    assert seen_shapes(watch.seen).scenery.distances(beside).min() > 0
    watch.block(2, **NEW, post=lying(0.2, 0.15))
    assert gap() > 0.1


def test_one_that_is_restored_from_its_arrays_sees_the_same(watch):
    restored = ObjectTracker(watch.room.embodiment)
    restored.load_arrays({name: np.array(each) for name, each in watch.tracker.arrays().items()})
    frame = watch.room.see(**NEW, post=lying(-0.18, 0.05))
    np.testing.assert_equal(restored.annotate(frame), watch.tracker.annotate(frame))


def test_two_things_that_look_the_same_are_refused():
    layouts = [{"ell": each["ell"], "twin": lying(*each["pad"].position[:2])} for each in LAYOUTS]
    with pytest.raises(InputError, match="cannot tell the red object from another thing"):
        discovered(Tabletop(), layouts).check_distinct([0])


def test_an_empty_table_is_refused():
    with pytest.raises(InputError, match="see no object"):
        discovered(Tabletop(), [{}, {}])


def test_depth_in_millimetres_is_refused():
    room = Tabletop()
    frames = stack([room.see(**NEW)] * 2)
    with pytest.raises(InputError, match="is in metres"):
        ObjectTracker(room.embodiment).discover(
            [frames | {"eye_depth": 1000 * frames["eye_depth"]}]
        )


@pytest.mark.parametrize(("depth", "cause"), [(False, "depth cameras"), (True, "its intrinsics")])
def test_a_camera_that_is_not_described_is_refused(depth, cause):
    with pytest.raises(InputError, match=cause):
        ObjectTracker(Embodiment(reach=0.01, rate=20, cameras=(CameraSpec("eye", 9, 9, depth),)))


@pytest.mark.parametrize("hole", [np.nan, np.inf])
def test_holes_may_be_marked_as_other_drivers_do(watch, hole):
    frame = watch.room.see(**NEW)
    expected = watch.tracker.annotate(frame)["objects"]
    watch.tracker.reset()
    marked = frame | {"eye_depth": np.where(frame["eye_depth"] > 0, frame["eye_depth"], hole)}
    np.testing.assert_array_equal(watch.tracker.annotate(marked)["objects"], expected)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 300), st.integers(1, 40))
def test_however_few_the_boxes_they_hold_every_point(seed, count, limit):
    points = np.random.default_rng(seed).uniform((-0.3, -0.3, 0), 0.3, (count, 3))
    boxes = columns(points, 0, 0.02, limit)
    assert boxes.shape == (limit, 6)
    inside = (points[:, None] > boxes[:, :3]) & (points[:, None] < boxes[:, 3:])
    assert inside.all(axis=2).any(axis=1).all()


def test_a_wide_object_is_found_again_where_it_overlaps_its_old_place():
    room = Tabletop()
    room.model.geom_size[room.model.body("pad").geomadr[0], 0] = 0.1
    room.model.geom_rbound[room.model.body("pad").geomadr[0]] = 0.11
    tracker = discovered(room, [{"pad": each["pad"]} for each in LAYOUTS])
    before = tracker.annotate(room.see(pad=lying(0, 0)))["objects"][0, :3]
    for _ in range(4):
        after = tracker.annotate(room.see(pad=lying(0.1, 0)))["objects"][0, :3]
    assert np.linalg.norm(after - before - (0.1, 0, 0)) < 0.01


def test_nothing_may_pass_between_the_fingers():
    fingers = [((-0.01, y, -0.04), (0.01, y + 0.01, 0.02)) for y in (-0.05, 0.04)]
    hand = Solid.from_corners([*fingers, ((-0.03, -0.06, 0.05), (0.03, 0.06, 0.1))])
    seen = {"hand_shape": hand.as_rows(), "obstacles": np.zeros((1, 6)), "object_boxes": []}
    gaps = seen_shapes(seen).hand.distances(np.array([[0, 0, -0.03], [0.02, 0, 0]])).min(axis=1)
    np.testing.assert_allclose(gaps, (-0.01, 0.01))
