"""The tutorial's scene as a Gymnasium environment. It knows nothing of planrl."""

from pathlib import Path
from typing import Any

import gymnasium as gym
import mujoco
import numpy as np

REACH = 0.02
"""How far an action of 1 moves the hand, in metres."""
OPEN = 0.04
"""Each finger's travel, in metres."""
WORKSPACE = (-0.25, -0.3, 0.01), (0.25, 0.3, 0.35)


class BlockInTray(gym.Env):
    """Put the block in the tray. An action is a move along x, y and z, and 1 to close the hand."""

    dt = 0.1
    action_space = gym.spaces.Box(-1, 1, (4,))
    observation_space = gym.spaces.Dict(
        hand=gym.spaces.Box(-1, 1, (3,), float), opening=gym.spaces.Box(-1, 1, (1,), float)
    )

    def __init__(self) -> None:
        self.model = mujoco.MjModel.from_xml_path(str(Path(__file__).with_name("scene.xml")))
        self.data = mujoco.MjData(self.model)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[dict, dict]:
        super().reset(seed=seed)
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[:5] = self.data.ctrl[:] = 0, 0, 0.2, OPEN, OPEN
        uniform = self.np_random.uniform
        self.data.joint("block").qpos[:3] = uniform(-0.1, 0.1), uniform(-0.18, -0.06), 0.02
        self.data.mocap_pos[0] = uniform(-0.1, 0.1), uniform(0.08, 0.18), 0
        return self._observe(), {}

    def step(self, action: np.ndarray) -> tuple[dict, float, bool, bool, dict]:
        self.data.ctrl[:3] = np.clip(self.data.site("hand").xpos + REACH * action[:3], *WORKSPACE)
        self.data.ctrl[3:] = OPEN * (1 - action[3]) / 2
        mujoco.mj_step(self.model, self.data, round(self.dt / self.model.opt.timestep))
        observation = self._observe()
        offset = self.data.body("block").xpos - self.data.body("tray").xpos
        success = bool(np.abs(offset).max() < 0.04 and observation["opening"][0] > 0.7)
        return observation, float(success), success, False, {"is_success": success}

    def _observe(self) -> dict[str, np.ndarray]:
        mujoco.mj_forward(self.model, self.data)
        opening = self.data.qpos[3:5].mean(keepdims=True) / OPEN
        return {"hand": self.data.site("hand").xpos.copy(), "opening": opening}


gym.register("BlockInTray-v0", BlockInTray, max_episode_steps=120)
