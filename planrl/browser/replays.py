"""A run's failed episodes, and playing them again."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from planrl.datasets import hdf5
from planrl.datasets.episode_files import episode_files, read_episodes
from planrl.errors import InputError, check_format
from planrl.interface import Interface
from planrl.observations import hand_position
from planrl.runs.folder import RunFolder
from planrl.runs.watching import FORMAT
from planrl.training.snapshots import Snapshot, filmed, snapshot

if TYPE_CHECKING:
    from planrl.training.system import System

_SAME = 0.001
"""In metres. A replay whose hand ends this near to the recorded one has repeated the episode."""


class Failure(NamedTuple):
    """A failed episode.

    Attributes:
        steps: The run's steps by then; for a robot, the episode's number.
        place: Its index in the file.
    """

    steps: int
    words: str
    path: Path
    place: int

    @property
    def key(self) -> str:
        return f"{self.path.name}/{self.place}"


class Replays:
    """Finds a run's failures, and plays them in a simulator of its own. It never builds a robot."""

    def __init__(self, run: RunFolder, stack: ExitStack) -> None:
        self._run, self._stack = run, stack
        self._listed: dict[Path, list[Failure]] = {}
        self._system: System | None = None
        self._final = False

    @property
    def real(self) -> bool:
        run = self._run
        stated = run.embodiment.exists() and Interface.read(run.embodiment).embodiment.real
        return stated or (not run.embodiment.exists() and run.episodes.exists())

    def failures(self) -> list[Failure]:
        """Return them with the latest first. A damaged file is named in its entry."""
        archived = episode_files(self._run.episodes) if self._run.episodes.is_dir() else []
        for path in [*self._run.failures.glob("[!.]*.json"), *archived]:
            if path not in self._listed:
                try:
                    self._listed[path] = _listed(path)
                except InputError:
                    self._listed[path] = [Failure(0, f"{path.name} cannot be read", path, 0)]
        found = (each for failures in self._listed.values() for each in failures)
        return sorted(found, key=lambda each: (-each.steps, each.words[0], each.place))

    def play(self, failure: Failure | None, show: Callable[[Snapshot], object]) -> str | None:
        """Show each step of a failure, or of the final weights' first evaluation episode.

        Returns:
            A remark, if the episode did not repeat.
        """
        if failure is not None and failure.path.suffix != ".json":
            embodiment = Interface.read(self._run.embodiment).embodiment
            for step, frame in enumerate(next(read_episodes(failure.path)).frames()):
                show(snapshot(frame, embodiment) | {"step": step})
            return None
        return self._simulate(failure and _read(failure.path)[failure.place], show)

    def _simulate(self, record: Any, show: Callable[[Snapshot], object]) -> str | None:
        # Only now: torch takes seconds to load, which a live run's watcher may never need.
        from planrl.training.evaluation import run_episode
        from planrl.training.seeds import Stream, episode_seeds
        from planrl.training.witnessing import Spectator

        system = self._load()
        base = system.make_env()

        def offer(take: Callable[[], Snapshot]) -> None:
            show(filmed(take(), base.unwrapped))

        with system.deploy(base, lambda env, own: Spectator(env, own, system, offer)) as env:
            settings = env.get_wrapper_attr("settings")
            if record is None:
                seed = episode_seeds(system.recipe.seed, Stream.EVALUATION)[0]
                run_episode(env, system.policy, seed, next(iter(settings.values())))
                return None
            observation, info = env.reset(
                seed=record["seed"], options=settings.get(record["setting"])
            )
            for action in record["actions"]:
                observation, _, terminated, truncated, info = env.step(np.array(action, np.float32))
                if terminated or truncated:
                    break
        apart = np.linalg.norm(hand_position(observation) - record["hand"]) if record["hand"] else 0
        if info["success"] or apart > _SAME:
            return "This replay ended differently: the run had another processor or other packages."
        return None

    def _load(self) -> "System":
        from planrl.runs import provenance
        from planrl.runs.checkpoints import read_checkpoint
        from planrl.runs.tensor_files import load_tensors
        from planrl.training.system import System

        run = self._run
        if self.real:
            raise InputError("this run is on a robot, and watching never moves one")
        if self._system is None:
            recipe = provenance.stored_recipe(run, ["device=cpu", "threads=1"])
            self._system = System(provenance.with_own_files(run, recipe, (), moves=False))
            self._stack.callback(self._system.close)
        if self._system.real:
            raise InputError("this run's cell names a robot, and watching never moves one")
        if not self._final:  # A failure needs only perception and the stages, which any has.
            if run.checkpoint.exists():
                self._system.load_weights(load_tensors(run.checkpoint)[0], run.checkpoint)
                self._final = True
            elif (checkpoint := read_checkpoint(run)) is not None:
                self._system.load_weights(checkpoint.part("networks"), run.latest)
            else:
                raise InputError("the run has no checkpoint yet")
        return self._system


def _read(path: Path) -> list[dict[str, Any]]:
    try:
        content = json.loads(path.read_bytes())
        found = content["format"]
        keys = "seed", "setting", "hand", "actions"
        episodes = [{key: each[key] for key in keys} for each in content["episodes"]]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
    check_format(path, found, FORMAT)
    return episodes


def _listed(path: Path) -> list[Failure]:
    phase, _, digits = path.stem.rpartition("-")
    number = int(digits) if digits.isdecimal() else 0
    if path.suffix != ".json":
        with hdf5.open_tree(path) as file:
            won = all(file["data"][name].attrs.get("terminated") for name in file["data"])
        return [] if won else [Failure(number, f"Episode {number}, on the robot", path, 0)]
    failures = []
    for place, each in enumerate(_read(path)):
        which = f": {each['setting']}, layout {each['seed'] % (1 << 28)}" if each["setting"] else ""
        words = f"{phase.capitalize()} at step {number:,}{which}"
        failures.append(Failure(number, words, path, place))
    return failures
