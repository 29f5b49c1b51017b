"""planrl's renderer on someone else's MuJoCo environment."""

import gymnasium as gym
import mujoco
import numpy as np
import pytest

from planrl.envs import GymnasiumEnv
from planrl.errors import InputError
from planrl.perception.objects.views import View

SCENE = """<mujoco><worldbody><light pos="0 0 3"/><camera name="top" pos="0 0 1"/>
<body name="ball"><joint type="slide" axis="1 0 0"/><geom size=".1" rgba="{} 1"/></body>
</worldbody></mujoco>"""


class Ball(gym.Env):
    """A ball below a camera. Each layout has a new model, red and green by turns."""

    observation_space = gym.spaces.Box(-9, 9, (1,), float)
    action_space = gym.spaces.Box(-1, 1, (4,))
    colour = "0 1 0"

    def __init__(self):
        self.reset()
        self.own = mujoco.Renderer(self.model, 32, 32)

    def reset(self, *, seed=None, options=None):
        self.colour = "1 0 0" if self.colour == "0 1 0" else "0 1 0"
        self.model = mujoco.MjModel.from_xml_string(SCENE.format(self.colour))
        self.data = mujoco.MjData(self.model)
        return self.step(np.zeros(4))[0], {}

    def step(self, action):
        self.data.qpos += 0.2 * action[0]
        mujoco.mj_forward(self.model, self.data)
        return self.data.qpos.copy(), 0.0, False, False, {"is_success": False}

    def close(self):
        self.own.close()


class BallAsHand(Ball):
    observation_space = gym.spaces.Box(-9, 9, (3,), float)

    def step(self, action):
        _, *outcome = super().step(action)
        return self.data.body("ball").xpos.copy(), *outcome


gym.register("Ball-v0", Ball, max_episode_steps=5)
gym.register("BallAsHand-v0", BallAsHand, max_episode_steps=5)


def test_drawn_cameras_follow_the_scene_and_outlive_another_instance():
    with GymnasiumEnv(id="Ball-v0", draw=["top"], size=40) as env:
        green = env.reset(seed=0)[0]["top"]
        other = GymnasiumEnv(id="Ball-v0", draw=["top"])
        env.step(np.zeros(4))
        other.close()
        moved = env.step(np.float32([1, 0, 0, 0]))[0]["top"]
        red = env.reset(seed=0)[0]["top"]
    assert (green[20, 20].argmax(), red[20, 20].argmax()) == (1, 0)
    # 20 cm at a metre's distance, in a view of 45°, is 9.7 pixels.
    columns = [np.nonzero(frame[..., 1] > 50)[1].mean() for frame in (green, moved)]
    np.testing.assert_allclose(columns, [19.5, 29.2], atol=1)


def test_with_a_robot_the_cameras_measure_depth_from_the_origin():
    named = {"id": "BallAsHand-v0", "draw": ["top"], "hand": "observation", "origin": (0.1, 0, -1)}
    with GymnasiumEnv(**named, robot="ball") as env:
        env.reset(seed=0)
        seen = env.step(np.float32([1, 0, 0, 0]))[0]
        assert seen in env.observation_space
        points = View.of(seen, env.embodiment.cameras[0]).cloud().points
    np.testing.assert_allclose(seen["body"][0, :6], [0.1, 0, 1, 0.1, 0.1, 0.1], atol=1e-6)
    radii = np.linalg.norm(points - seen["proprio"][:3], axis=1)
    assert 0.09 < np.median(radii) < 0.1  # The ball is drawn with flat faces.
    with pytest.raises(InputError, match="did you mean 'ball'"):
        GymnasiumEnv(**named, robot="balls")
