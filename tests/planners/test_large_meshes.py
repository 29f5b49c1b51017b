import numpy as np
import trimesh

from planrl.planners import Mesh


def test_a_large_meshs_hull_reaches_as_far_as_its_vertices():
    ring = trimesh.creation.torus(0.5, 0.05, 600, 20)
    corners, _ = Mesh(ring.vertices, ring.faces).hull
    directions = np.random.default_rng(0).normal(size=(3, 200))
    reached = (corners @ directions).max(axis=0)
    np.testing.assert_allclose(reached, (ring.vertices @ directions).max(axis=0), atol=1e-8)
    assert len(corners) < len(ring.vertices)
