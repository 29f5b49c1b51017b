import numpy as np

from planrl.envs import MetaWorldEnv
from planrl.training.snapshots import filmed, snapshot


def test_a_films_matrix_puts_points_where_the_simulator_draws_them():
    with MetaWorldEnv("push", size=32) as env:
        observation, info = env.reset(seed=0)
        scene, own = filmed(snapshot(observation, env.embodiment), env)["cameras"]
        points = info["truth"]["points"]
        expected = (env.project(points) + 1) / 2 * 384 - 0.5
    seen = np.column_stack([points, np.ones(2)]) @ np.transpose(scene["matrix"])
    assert np.allclose(seen[:, :2] / seen[:, 2:], expected, atol=0.01)
    assert (seen[:, 2] > 0.5).all() and own["matrix"] is None
