"""Pixels come from MuJoCo's own camera, and the answers from where the things were put."""

from dataclasses import replace

import numpy as np
import pytest
from tabletop import Tabletop, lying

from planrl.errors import InputError
from planrl.rendering import PinholeCamera
from planrl.sketches.files import Point, Sketch
from planrl.sketches.lifting import Scene

HAND, SIZE = np.array([0, 0.15, 0.25]), 640  # Drawn on a larger picture than the camera's.
PAD, POST = np.array([-0.1, -0.05, 0.04]), np.array([0.18, 0.0, 0.16])  # Their tops.


@pytest.fixture(scope="module")
def room():
    room = Tabletop()
    room.observation = room.see(HAND, pad=lying(*PAD[:2]), post=lying(*POST[:2]))
    yield room
    room.sensors.close()


def at(room, position, **marks):
    (spot,) = PinholeCamera(room.model, "eye", SIZE).project(room.data, np.array([position]))
    return Point(at=((spot + 1) / 2 * SIZE - 0.5).tolist(), **marks)


def lift(room, *way, embodiment=None, camera="eye"):
    sketch = Sketch(layout=0, camera=camera, size=(SIZE, SIZE), way=way)
    return Scene(room.observation, embodiment or room.embodiment).lift(sketch)


def test_depth_places_the_marks_and_the_way_hangs_between_them(room):
    over = (PAD + POST) / 2 + (0, 0, 0.13)
    aside = PAD + np.array([0.01, 0.005, 0])
    marks = at(room, aside, mark="grasp"), at(room, over, turn=90), at(room, POST, mark="release")
    way = lift(room, *marks)
    # The fingertips go 2.5 cm below the pad's top, so its foot hangs 1.5 cm below them.
    expected = [HAND, PAD - (0, 0, 0.025), over, POST + np.array([0, 0, 0.019])]
    assert np.abs(way.positions - expected).max() < 0.012
    assert way.closed.tolist() == [False, True, True, False]
    assert np.allclose(way.angles, [0, 0, np.pi / 2, np.pi / 2])


@pytest.mark.parametrize("move", [(0, 0, 0.1), (0.1, -0.03, 0)], ids=["upward", "level"])
def test_a_stroke_that_ends_in_the_air_rises_or_stays_level(room, move):
    grasp = lift(room, at(room, PAD, mark="grasp")).positions[1]
    way = lift(room, at(room, PAD, mark="grasp"), at(room, grasp + move))
    assert np.abs(way.positions[2] - grasp - move).max() < 0.005


def test_the_view_from_above_gives_the_distance(room):
    place = np.array([0.1, -0.05, 0.2])
    # It shows one metre around the hand, with x to the right as in this camera, and y upward.
    second = (0.5 + (place - HAND)[:2] * (1, -1)) * SIZE - 0.5
    way = lift(room, at(room, place, second=second.tolist()))
    assert np.abs(way.positions[1] - place).max() < 0.002


def test_what_the_robot_cannot_do_is_refused(room):
    point = at(room, PAD, turn=10)
    with pytest.raises(InputError, match="this hand cannot turn"):
        lift(room, point, embodiment=replace(room.embodiment, turn=None))
    with pytest.raises(InputError, match="unknown camera 'eyes': did you mean 'eye'"):
        lift(room, point, camera="eyes")
    with pytest.raises(InputError, match="need a calibrated depth camera"):
        lift(room, point, embodiment=replace(room.embodiment, cameras=()))
    low = np.array([0, 0, 0.06])
    scene, on_hand = Scene(room.see(low), room.embodiment), at(room, (0, 0, 0.11), mark="grasp")
    with pytest.raises(InputError, match="point 1 is marked where the camera sees only the robot"):
        scene.lift(Sketch(layout=0, camera="eye", size=(SIZE, SIZE), way=[on_hand]))
