"""Stages from demonstrations that are written out by hand, a centimetre a step."""

import numpy as np
import pytest

from planrl.embodiment import Embodiment
from planrl.errors import InputError
from planrl.navigation import stages
from planrl.navigation.handlings import Motion
from planrl.navigation.segmenting import find_stages
from planrl.navigation.stage_tracker import StageTracker
from planrl.poses import Pose
from planrl.solids import Shapes, Solid

UP = np.array([0, 0, 0.1])


class Demonstration:
    """A hand among two objects, which lie elsewhere for each seed."""

    def __init__(self, seed):
        corners = np.array([[0.4, -0.2, 0], [0.4, 0.2, 0]])
        self.objects = corners + np.random.default_rng(seed).uniform(-0.08, 0.08, (2, 3)) * (
            1,
            1,
            0,
        )
        self.hand, self.gripper = np.array([0.3, 0, 0.3]), -1
        self.frames, self.actions = [(self.hand, self.objects.copy())], []

    def go(self, *targets, moving=None):
        for target in targets:
            steps = int(np.ceil(np.linalg.norm(target - self.hand) / 0.01 - 1e-6)) or 3
            for move in [(target - self.hand) / steps] * steps:
                self.hand = self.hand + move
                if moving is not None:
                    self.objects[moving] += move
                self.frames.append((self.hand, self.objects.copy()))
                self.actions.append([*move / 0.01, self.gripper])
        return self

    def grip(self, command):
        self.gripper = command
        return self.go(self.hand)

    def grasp(self, index, miss=0.0):
        place = self.objects[index] + (0, 0, miss)
        return self.go(place + UP, place).grip(1)

    def put(self, index, place):
        self.go(self.hand + UP, place + 2 * UP, place, moving=index)
        return self.grip(-1).go(self.hand + UP)

    def motion(self):
        hands, objects = map(np.array, zip(*self.frames, strict=True))
        return Motion(Pose.at(hands), Pose.at(objects), np.array(self.actions))


def found(script, count=4, shapes=None):
    return find_stages([script(Demonstration(k), k).motion() for k in range(count)], shapes, 0.045)


def words(script, **settings):
    return [stage.describe("ab") for stage in found(script, **settings)]


def stack(shown, _):
    return shown.grasp(0).put(0, shown.objects[1] + (0, 0, 0.04))


def to_a_mark(shown, _):
    return shown.grasp(1).put(1, np.array([0.6, 0, 0]))


def pull(shown, _):
    return shown.grasp(1).go(shown.hand - (0.2, 0, 0), moving=1)


def push(shown, _):
    behind = shown.objects[0] - (0.03, 0, 0)
    return shown.go(behind - (0.1, 0, 0), behind).go(behind - (-0.15, 0, 0), moving=0)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (stack, ["grasp a", "release a at b"]),
        (to_a_mark, ["grasp b", "release b"]),
        (pull, ["move b"]),
        (push, ["move a"]),
        (lambda shown, _: shown.go(shown.objects[1] + UP), ["move b"]),
        (lambda *s: stack(to_a_mark(*s), 0), ["grasp b", "release b", "grasp a", "release a at b"]),
    ],
)
def test_the_stages_and_their_references(script, expected):
    assert words(script) == expected


def test_one_demonstration_takes_the_nearest_object_for_its_reference():
    assert words(stack, count=1) == ["grasp a", "release a at b"]


def test_a_stage_begins_at_the_last_pose_that_is_clear():
    grasp, release = found(stack)
    for passage in grasp.passages:
        np.testing.assert_allclose(passage.hands.position[0], (0, 0, 0.05), atol=1e-9)
    np.testing.assert_allclose(release.passages[0].objects.position[0], (0, 0, 0.09), atol=1e-9)

    # With a peg 12 cm high, the ring of 1 cm is clear 1.5 cm above that, and a little more.
    ring, peg = (
        [((-0.005, -0.005, low), (0.005, 0.005, top))] for low, top in [(0, 0.01), (0, 0.12)]
    )
    solids = [Solid.from_corners(each) for each in (ring, ring, peg, [])]
    _, release = found(stack, shapes=Shapes(solids[0], solids[1:3], solids[3]))
    assert release.passages[0].objects.position[0, 2] == pytest.approx(0.14)


def test_misses_fumbles_and_accidents_make_no_stages():
    def clumsy(shown, seed):
        if seed == 1:
            shown.grasp(0, miss=0.03).grip(-1)
        if seed == 2:
            shown.grasp(0).put(0, shown.objects[0] + (0.05, 0, 0))
        if seed == 3:
            pull(shown, 0).grip(-1).go(shown.hand + UP)
        return stack(shown, seed)

    grasp, _ = found(clumsy)
    assert words(clumsy) == ["grasp a", "release a at b"]
    assert len(grasp.passages) == 4


def test_a_hand_that_goes_to_no_object_is_refused():
    with pytest.raises(InputError, match="no object moves"):
        found(lambda shown, _: shown.go(np.array([0.5, 0, 0.2])))


def test_demonstrations_that_disagree_are_refused():
    def both(shown, seed):
        return stack(to_a_mark(shown, seed), seed)

    scripts = both, both, stack, to_a_mark, push
    assert len(words(lambda shown, seed: scripts[seed](shown, seed))) == 4
    with pytest.raises(InputError, match="only 2 of 5 move the same objects"):
        found(lambda shown, seed: scripts[seed](shown, seed), count=5)


def test_a_lift_goes_straight_up_wherever_the_demonstration_set_off_for():
    def hasty(shown, _):
        shown.grasp(0).go(shown.hand + np.array([0.05, 0, 0.1]), moving=0)
        return shown.put(0, shown.objects[1] + (0, 0, 0.04))

    for passage in found(hasty)[0].passages:
        lift = passage.objects.position[-1] - passage.objects.position[passage.contact]
        assert abs(lift[0]) < 0.005 and 0.08 < lift[2] < 0.1
        assert not passage.actions[-3:, :2].any()


def test_an_object_that_always_lies_the_same_way_to_its_goal_is_moved_in_one_stage():
    def slide(shown, seed):
        shown.objects[1] = shown.objects[0] + (0.2, 0, 0)
        shown.frames = [(shown.hand, shown.objects.copy())]
        return stack(shown, seed)

    assert words(slide) == ["move a"]


def test_pushes_that_are_only_roughly_alike_lead_to_their_goal():
    def toward(shown, seed):
        spread = np.array([0.04 * (seed - 1), 0, 0])
        shown.objects[1] = shown.objects[0] + spread + (0, 0.3, 0)
        shown.frames = [(shown.hand, shown.objects.copy())]
        return shown.grasp(0).go(shown.hand + 0.55 * spread + (0, 0.1, 0), moving=0)

    assert words(toward, count=3) == ["grasp a", "release a at b"]


def test_stages_survive_being_stored():
    original = found(stack)
    arrays = stages.to_arrays(original)
    restored = stages.from_arrays(arrays)
    np.testing.assert_equal(stages.to_arrays(restored), arrays)
    assert [stage.last for stage in restored] == [False, True]


def test_a_stage_begins_before_the_hand_takes_a_handle_that_moves_nothing_at_first():
    def open_door(shown, _):
        shown.grasp(1).go(shown.hand - (0, 0.08, 0))
        return shown.go(shown.hand - (0.2, 0, 0), moving=1)

    (stage,) = found(open_door)
    for passage in stage.passages:
        np.testing.assert_allclose(passage.hands.position[0], (0, 0, 0.05), atol=1e-6)
        assert passage.actions[0, -1] < 0


@pytest.mark.parametrize("blocked", [False, True])
def test_a_carry_ends_above_the_release_if_something_new_stands_at_its_waypoint(blocked):
    def slide_on(shown, _):
        top = shown.objects[1] + (0, 0, 0.04)
        return shown.grasp(0).go(shown.hand + UP, top - (0, 0.1, 0), top, moving=0).grip(-1)

    cube = np.array([[-0.01] * 3 + [0.01] * 3])
    table, post = [0, -1, -1, 1, 1, -0.01], [0.39, 0.13, -0.01, 0.41, 0.15, 0.06]
    hand = Solid.from_corners(cube / 2)
    tracker = StageTracker(Embodiment(reach=0.01, rate=20), clearance=0.045)
    tracker.fit(
        [slide_on(Demonstration(k), k).motion() for k in range(4)],
        Shapes(hand, [Solid.from_corners(cube)] * 2, Solid.from_corners(np.array([table]))),
    )
    for height in (0, 0.1):
        objects = np.array([[0.4, -0.2, height], [0.4, 0.2, 0]])
        seen = tracker.annotate(
            {
                "proprio": np.append(objects[0], 0),
                "objects": Pose.at(objects).as_vector(),
                "object_boxes": np.array([cube, cube]),
                "hand_shape": hand.as_rows(),
                "obstacles": np.array([table, *[post] * blocked]),
            }
        )
    assert seen["stage"][0] == 1
    expected = (0.4, 0.2, 0.09) if blocked else (0.4, 0.15, 0.04)
    np.testing.assert_allclose(seen["waypoint"][:3], expected, atol=0.006)
