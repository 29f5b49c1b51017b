"""The run's video: a few evaluation episodes, with what is seen and planned drawn in."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import imageio.v2 as imageio
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from planrl.files import replacing
from planrl.navigation import Navigator
from planrl.observations import Observation, seen_shapes
from planrl.poses import Pose
from planrl.solids import Solid
from planrl.training.evaluation import run_episode
from planrl.training.seeds import Stream, episode_seeds
from planrl.training.system import System

FPS = 20
"""Unless the environment names its own."""
NAVIGATION_COLOUR = (86, 180, 233)
INTERACTION_COLOUR = (230, 159, 0)
SUCCESS_COLOUR = (0, 200, 140)
OBJECT_COLOUR, OBSTACLE_COLOUR = (240, 228, 66), (204, 121, 167)
_MARK = np.array([[-0.02] * 3, [0.02] * 3])
"""The size at which an object is drawn that has none."""
_TOP = [1, 3, 7, 5, 1]
_EDGES = [*_TOP, 0, 2, 3, 2, 6, 7, 6, 4, 5, 4, 0]


class Film(gym.Wrapper):
    """Keeps an annotated frame of every physical step. Belongs inside `PlanThenInteract`."""

    def __init__(self, env: gym.Env, navigator: Navigator | None) -> None:
        super().__init__(env)
        self._navigator = navigator
        self._font = ImageFont.load_default(20)
        self.frames: list[np.ndarray] = []

    def step(self, action: np.ndarray) -> Any:
        observation, *outcome, info = self.env.step(action)
        self.frames.append(self._draw(observation, info["success"]))
        return observation, *outcome, info

    def _draw(self, observation: Observation, success: bool) -> np.ndarray:
        image = Image.fromarray(np.asarray(self.env.render()))
        pen = ImageDraw.Draw(image)
        navigator = self._navigator

        def on_screen(points: np.ndarray) -> list[list[float]]:
            return ((self.get_wrapper_attr("project")(points) + 1) / 2 * image.size).tolist()

        projects = not np.isnan(on_screen(np.ones((1, 3)))).all()  # Not with an unknown camera.
        if projects:
            for corners, edges, outline in _boxes(observation):
                spots = np.array(on_screen(corners))
                if (np.abs(spots / image.size - 0.5) < 1).all():  # Or it may be behind the camera.
                    pen.line([tuple(spot) for spot in spots[edges]], outline)
        label, colour = "interact", INTERACTION_COLOUR
        if navigator is not None and navigator.navigating:
            label, colour = "navigate", NAVIGATION_COLOUR
            if projects and navigator.path is not None:
                path = self.get_wrapper_attr("planning_space").positions(navigator.path)
                pen.line([tuple(point) for point in on_screen(path)], colour, 3, joint="curve")
        if projects and navigator is not None and navigator.waypoint is not None:
            pen.circle(
                on_screen(navigator.waypoint[None])[0], 6, outline=NAVIGATION_COLOUR, width=3
            )
        if success:
            label, colour = "success", SUCCESS_COLOUR
        pen.rectangle((0, 0, image.width - 1, image.height - 1), outline=colour, width=4)
        pen.text((14, 10), label, colour, self._font)
        return np.asarray(image)


def _boxes(observation: Observation) -> Iterator[tuple[np.ndarray, list[int], tuple[int, ...]]]:
    """Yield the corners `[8, 3]`, the way along them and the colour of each box that the cameras
    have seen: the top of each obstacle, and then the whole of each object."""
    if (shapes := seen_shapes(observation)) is None:
        return
    for corners in shapes.scenery.corners().swapaxes(0, 1)[1:]:  # The first is the table.
        yield corners, _TOP, OBSTACLE_COLOUR
    for solid, pose in zip(shapes.objects, observation["objects"], strict=False):
        points = solid.corners().reshape(-1, 3) if len(solid.poses) else _MARK
        whole = Solid.from_corners([points.min(axis=0), points.max(axis=0)])
        yield whole.placed(Pose.from_vector(pose)).corners()[:, 0], _EDGES, OBJECT_COLOUR


def write_video(system: System, path: Path) -> None:
    """Film the first evaluation episodes of the last setting, whether or not they succeed."""
    recipe = system.recipe
    with system.deploy(system.make_env(), Film) as env:
        frames, fps = env.get_wrapper_attr("frames"), round(env.metadata.get("render_fps") or FPS)
        options = list(env.get_wrapper_attr("settings").values())[-1]
        for seed in episode_seeds(recipe.seed, Stream.EVALUATION)[: recipe.evaluation.videos]:
            run_episode(env, system.policy, seed, options, recipe.device)
            frames += frames[-1:] * (fps // 2)
    with replacing(path) as partial:
        imageio.mimwrite(partial, frames, fps=fps)
