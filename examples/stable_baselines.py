"""Trains Stable-Baselines3's PPO inside `PlanThenInteract`, which does all of the navigating.

Usage: python examples/stable_baselines.py [--steps N]

The default of 64 steps only shows that the parts fit. It needs `pip install stable-baselines3`.
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from planrl.envs import MetaWorldEnv, PlanThenInteract
from planrl.modes import DistanceRule
from planrl.navigation import Navigator
from planrl.planners import AITStar
from planrl.waypoints import TrueWaypoint

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=64, help="interaction steps to train for")
steps = parser.parse_args().steps

# These two read simulator truth. `planrl.load_navigator(RUN)` gives one that uses the camera.
navigator = Navigator(DistanceRule(), TrueWaypoint(), AITStar(seed=0))
with Monitor(PlanThenInteract(MetaWorldEnv("coffee-push", size=48), navigator)) as env:
    model = PPO("MultiInputPolicy", env, n_steps=min(steps, 1024), seed=0).learn(steps)
    success, _ = evaluate_policy(model, env, n_eval_episodes=max(1, steps // 1000))
print(f"success {success:.2f}; navigation: {dict(navigator.events)}")
