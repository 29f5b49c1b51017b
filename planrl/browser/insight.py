"""What training would find in the kept episodes, worked out while the person goes on."""

import base64
import multiprocessing
import os
import signal
import sys
import threading
from dataclasses import replace
from multiprocessing.pool import AsyncResult, Pool
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from planrl.abilities import Discovering
from planrl.config.recipe import Recipe
from planrl.datasets.episode_files import read_episodes
from planrl.errors import InputError
from planrl.interface import Interface
from planrl.training.demonstrations import Demonstrations
from planrl.training.system import System


class Insight:
    """Looks at a folder in another process, since it takes seconds and the hand must not wait.

    Attributes:
        found: The `objects`, the `stages` and a `picture` of them, or a `remark` on why there are
            none; and whether it is `busy`.
    """

    def __init__(self, recipe: Recipe, interface: Interface, folder: Path) -> None:
        self._job = replace(recipe, demos=str(folder), steps=0, device="cpu"), interface
        self._pool: Pool | None = None
        self._pending: AsyncResult | None = None
        self._stale = self._empty = False
        self.found: dict[str, Any] = {}

    def changed(self, *, empty: bool) -> None:
        recipe, _ = self._job
        self._stale, self._empty = False, empty
        if recipe.nodes["stages"] is None:
            self.found = {"remark": "This recipe has no stages. profile=objects finds them."}
        elif empty:
            self.found = {"remark": "Keep an episode to see its objects and stages."}
        else:
            self._stale, self.found = True, self.found | {"busy": True, "remark": None}

    def poll(self) -> None:
        if self._pending is not None and self._pending.ready():
            pending, self._pending = self._pending, None
            if not (self._stale or self._empty):  # Or it read files that have since changed.
                try:
                    self.found = pending.get()
                except Exception as error:  # Recording goes on without it.
                    self.found = {"remark": f"The episodes could not be looked at: {error!r}"}
        if self._stale and self._pending is None:
            self._pool = self._pool or multiprocessing.get_context("spawn").Pool(1, _stand_back)
            self._pending, self._stale = self._pool.apply_async(understand, self._job), False

    def close(self) -> None:
        if self._pool is not None:
            self._pool.terminate()


def understand(recipe: Recipe, interface: Interface) -> dict[str, Any]:
    """Return what `Insight.found` holds. A real robot's environment is never built."""
    found: dict[str, Any] = {}
    with TemporaryDirectory() as folder:
        picture = Path(folder, "objects.png")
        try:
            system = System(recipe, interface)
            demonstrations, perception = Demonstrations(system), system.parts.get("perception")
            if system.real:
                if not isinstance(perception, Discovering):
                    return {"remark": "On a robot, stages are shown only with profile=objects."}
                episodes = read_episodes(Path(str(recipe.demos)))
                demonstrations.whole = [each for each in episodes if each.terminated]
            demonstrations.fit_stages(picture)
            own = isinstance(perception, Discovering)
            names = system.parts["perception"].names if own else interface.embodiment.objects
            found = {"objects": list(names), "stages": system.describe_stages()}
        except InputError as error:
            found = {"remark": f"So far, {str(error).removesuffix(f'; see {picture}')}."}
        if picture.exists():
            found["picture"] = base64.b64encode(picture.read_bytes()).decode()
    return found


def _stand_back() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C.
    sys.stderr = open(os.devnull, "w")  # noqa: SIM115  Its progress would bury the terminal's prompts.
    tqdm.set_lock(threading.RLock())  # Its own is a semaphore, which would outlive this process.
