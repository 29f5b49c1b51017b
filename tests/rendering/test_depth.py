"""Depth cameras: their geometry against the model's, and their errors against the stated ones."""

import numpy as np
import pytest
from tabletop import POST_HEIGHT, Tabletop, lying

from planrl.perception.objects.clouds import within
from planrl.perception.objects.views import View
from planrl.rendering.depth_noise import with_errors
from planrl.solids import Solid


@pytest.mark.parametrize("upside_down", [False, True])
def test_pixels_lift_to_where_the_shapes_are(upside_down):
    room = Tabletop(errors=False, upside_down=upside_down)
    seen = room.see(hand=(0.1, 0.1, 0.1), post=lying(-0.1, -0.05))
    view = View.of(seen, room.embodiment.cameras[0])
    rows, columns = np.nonzero(view.depth)
    points, colours = (
        view.lift(rows, columns, view.depth[rows, columns]),
        view.colour[rows, columns],
    )
    post = points[colours[:, 1] > 2.0 * colours[:, 2]]
    assert post[:, 2].max() == pytest.approx(POST_HEIGHT, abs=1e-4)
    top = post[post[:, 2] > POST_HEIGHT - 1e-4]
    np.testing.assert_allclose(top[:, :2].mean(axis=0), (-0.1, -0.05), atol=1.5e-3)
    hand = points[(points[:, 2] > 0.01) & (np.abs(points[:, :2] - 0.1) < 0.12).all(axis=1)]
    assert len(hand) > 100 and within(Solid.from_rows(seen["body"]), hand, 1e-3).all()


@pytest.mark.parametrize(("distance", "scatter"), [(1.0, 0.003), (2.0, 0.012)])
def test_noise_grows_with_the_square_of_the_distance(distance, scatter):
    measured = with_errors(np.full((200, 200), distance, np.float32), np.random.default_rng(0))
    assert (measured == 0).mean() == pytest.approx(0.05, abs=0.015)
    assert measured[measured > 0].mean() == pytest.approx(distance, abs=1e-3)
    assert measured[measured > 0].std() == pytest.approx(scatter, rel=0.1)


def test_an_edge_has_holes_and_depths_between_its_sides_and_the_sky_has_none():
    depth = np.full((400, 30), 0.5, np.float32)
    depth[:, 10:20], depth[:, 20:] = 1.0, np.inf
    measured = with_errors(depth, np.random.default_rng(0))
    between = (measured > 0.52) & (measured < 0.98)
    assert between[:, 9:11].mean() > 0.15 and not between[:, :9].any()
    assert (measured[:, 9:11] == 0).mean() > 0.2
    assert not measured[:, 21:].any()
