"""A script at the page's keyboard, in a real browser. The tests use it too.

It is told where the objects truly are, as the scripted experts are, and acts by keys alone.
"""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from planrl.browser.server import Server
from planrl.browser.teaching import Desk
from planrl.config.recipe import Recipe
from planrl.observations import hand_pose
from planrl.poses import Pose
from planrl.training.builder import build_env

LAPTOP = {"width": 1366, "height": 768}
PATIENCE = 120
"""In seconds, for a busy machine."""
_QUIET = ("background-networking", "component-update", "sync", "quic", "gpu")
_KEYS = (("s", "w"), ("d", "a"), ("r", "f"), ("q", "e"))
"""For more and for less of x, y, z and the angle, as robosuite's camera faces the robot."""
_LEVER = 0.15
"""The metres that a radian counts for: a step then turns about as far as it moves."""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        path, flags = shutil.which("chromium"), [f"--disable-{name}" for name in _QUIET]
        with closing(playwright.chromium.launch(executable_path=path, args=flags)) as browser:
            yield browser


def open_page(browser: Browser, url: str) -> Page:
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(1000 * PATIENCE)
    page.goto(url)
    return page


@contextmanager
def serving(page: str, make: Callable[[Server], Any], *, exclusive: bool) -> Iterator[Server]:
    """Run a `Desk` or a `Watcher` in a thread. `make` is a context manager that gives it."""
    made: Future = Future()
    with Server(page, 0, exclusive=exclusive) as server:

        def serve() -> None:
            try:
                with make(server) as backend:  # OpenGL belongs to the thread that set it up.
                    made.set_result(backend)
                    backend.serve()
            except BaseException as error:
                made.set_exception(error) if not made.done() else None
                raise

        thread = threading.Thread(target=serve)
        thread.start()
        backend = made.result()
        try:
            yield server
        finally:
            backend.stopping = True
            thread.join()


class Telling(gym.Wrapper):
    """Shows another thread the latest `observation` and `info`, and the episode's `actions`."""

    def reset(self, **kwargs: Any) -> Any:
        self.observation, self.info = self.env.reset(**kwargs)
        self.actions: list[np.ndarray] = []
        self.ended = False
        return self.observation, self.info

    def step(self, action: np.ndarray) -> Any:
        self.observation, reward, terminated, truncated, self.info = self.env.step(action)
        self.ended = terminated or truncated
        self.actions.append(action)
        return self.observation, reward, terminated, truncated, self.info


@contextmanager
def teaching(recipe: Recipe, folder: Path, **options: Any) -> Iterator[tuple[Server, Telling]]:
    """Serve the page of `planrl teach`, and give its server and its environment."""
    envs = []

    @contextmanager
    def desk(server: Server) -> Iterator[Desk]:
        with Telling(build_env(recipe)) as env:
            envs.append(env)
            command = f"planrl train task={recipe.task} demos={folder.name}"
            yield Desk(server, recipe, env, folder, command, **options)

    with serving("teach.html", desk, exclusive=True) as server:
        yield server, envs[0]


class Pilot:
    """Does robosuite's Lift and Stack."""

    def __init__(self, page: Page, env: Telling) -> None:
        self._page, self._env = page, env
        self._down: set[str] = set()
        page.wait_for_selector("#views[data-step]")

    def lift(self) -> None:
        cube = self._object(0)
        angle = self._square_with(cube)
        self._go(cube.position + np.array([0, 0, 0.06]), angle)
        self._go(cube.position, angle)
        self._act(" ")
        self._go(cube.position + np.array([0, 0, 0.1]), angle, within=0.02)

    def stack(self) -> None:
        self.lift()
        top, angle = self._object(1).position, self._angle()
        top = top + (hand_pose(self._env.observation).position - self._object(0).position)
        self._go(top + np.array([0, 0, 0.09]), angle)
        self._go(top + np.array([0, 0, 0.048]), angle)
        self._act(" ")
        self._go(top + np.array([0, 0, 0.12]), angle, within=0.02)

    def finish(self, key: str) -> None:
        """Press Enter or X, and wait for the next episode."""
        episode = int(self._page.get_attribute("body", "data-episode") or 0)
        self._page.wait_for_selector("#keep:enabled" if key == "Enter" else "#discard:enabled")
        self._page.keyboard.press(key)
        self._page.wait_for_selector(f'body[data-episode="{episode + 1}"]')

    def _object(self, index: int) -> Pose:
        return Pose.from_vector(self._env.info["truth"]["objects"][index])

    def _angle(self) -> float:
        """Of the hand about the vertical, from how it starts."""
        x, y, _ = hand_pose(self._env.observation).rotation[:, 0]
        return float(np.arctan2(y, x) % np.pi - np.pi / 2)

    def _square_with(self, cube: Pose) -> float:
        angle = np.arctan2(cube.rotation[1, 0], cube.rotation[0, 0])
        return float((angle + np.pi / 4) % (np.pi / 2) - np.pi / 4)

    def _go(self, target: np.ndarray, angle: float, within: float = 0.005) -> None:
        """Hold keys while far away, with Shift when near, and let go on arrival."""
        while not self._env.ended:
            steps, hand = len(self._env.actions), hand_pose(self._env.observation)
            gaps = np.append(target - hand.position, _LEVER * (angle - self._angle()))
            if (far := np.abs(gaps).max()) < within:
                break
            slowly = far < 0.025
            least = within / 2 if slowly else 0.015
            keys = {
                pair[int(gap < 0)]
                for pair, gap in zip(_KEYS, gaps, strict=True)
                if abs(gap) > least
            }
            self._hold(keys | ({"Shift"} if slowly else set()))
            self._await_step(steps)
        self._hold(set())

    def _hold(self, keys: set[str]) -> None:
        for key in sorted(self._down - keys, reverse=True):
            self._page.keyboard.up(key)
        for key in sorted(keys - self._down):
            self._page.keyboard.down(key)
        self._down = keys

    def _act(self, key: str) -> None:
        if not self._env.ended:
            steps = len(self._env.actions)
            self._page.keyboard.press(key)
            self._await_step(steps + 2)
            self._page.wait_for_selector('body[data-moving="false"]')

    def _await_step(self, steps: int) -> None:
        deadline = time.monotonic() + PATIENCE
        while len(self._env.actions) <= steps and not self._env.ended:
            if time.monotonic() > deadline:
                raise TimeoutError("the keys moved nothing")
            time.sleep(0.01)
