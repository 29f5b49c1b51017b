"""A run's demonstrations: scripted, sketched or from a file, as the agent would have seen them."""

from collections.abc import Sequence
from contextlib import closing
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from planrl.abilities import (
    Cutting,
    Discovering,
    Needy,
    Shaped,
    is_privileged,
    takes_demonstrations,
)
from planrl.data.cutting import interaction_only
from planrl.data.demonstrations import record_demonstrations
from planrl.data.episode import Episode
from planrl.datasets.adapting.demonstrations import load_demonstrations
from planrl.datasets.episode_files import episode_files
from planrl.errors import InputError
from planrl.files import user_path
from planrl.navigation import StageTracker
from planrl.navigation.handlings import Motion
from planrl.navigation.stages import BASE
from planrl.networks.lesson import tensors
from planrl.observations import hand_pose, seen_shapes
from planrl.perception.objects.tracker import ObjectTracker
from planrl.poses import Pose
from planrl.runs.cache import Entry, fingerprint
from planrl.sketches.demonstrating import Sketched, lift_files, try_sketches
from planrl.sketches.files import sketch_files
from planrl.training.progress import progress_bar
from planrl.training.seeds import Stream, episode_seeds
from planrl.training.system import LABEL_NODES, PERCEPTION_NODES, System
from planrl.training.understanding import draw_understanding


class Demonstrations:
    """Gets a run's demonstrations, each form of them only if it is asked for."""

    def __init__(self, system: System) -> None:
        self._system, self._recipe = system, system.recipe
        self._labeller = labeller = system.build("labeller")
        self.label_frames = takes_demonstrations(labeller)
        """Whether perception learns from them too."""
        # Stages draw their own lines between navigation and interaction.
        navigates = "modenet" in system.parts and "stages" not in system.parts
        self.cut_by_labeller = navigates and isinstance(labeller, Cutting)
        """Whether the labeller, and not the classifier, says which of their steps interact."""
        self.sketched: Sketched | None = None
        """What came of any sketches, once `whole` has tried them."""

    def check(self) -> None:
        """Refuse a file that does not fit, or a script where there is none."""
        if isinstance(self._recipe.demos, str):
            if not self.whole:
                raise InputError(f"{self._recipe.demos} holds no successful demonstration")
            oracle = is_privileged(self._system.parts.get("perception"))
            if oracle and not all(episode.truth for episode in self.whole):
                raise InputError(
                    f"perception is an oracle, and {self._recipe.demos} holds no simulator truth"
                )
        elif self._system.real and self._recipe.demos:
            raise InputError("a real robot has no script: record demonstrations, and set demos=DIR")
        elif self._recipe.demos and not self._system.scripted:
            raise InputError("the environment has no scripted expert: set demos to a file of them")

    @cached_property
    def whole(self) -> list[Episode]:
        """The episodes from start to end, with the environment's own observations."""
        demos = self._recipe.demos
        with closing(self._system.make_env()) as env:
            if isinstance(demos, str):
                return self._from_files(user_path(demos), env)
            return record_demonstrations(env, demos, self._seeds) if demos else []

    def fit_stages(self, picture: Path | None = None) -> list[Episode]:
        """Find any objects and stages, and return the episodes that show them.

        Args:
            picture: Where to draw what a perception of depth has found, even if it is ambiguous.
        """
        system, perception = self._system, self._system.parts.get("perception")
        if isinstance(perception, Discovering):
            perception.discover([each.observations for each in self.whole])
        if (stages := system.parts.get("stages")) is None:
            return []
        seen = system.perceiver({k: v for k, v in system.parts.items() if k == "perception"})
        with progress_bar("objects", len(self.whole), "episode", leave=False) as bar:
            self.perceived = []
            """The episodes with perception's entries, and without the cameras' frames."""
            for episode in self.whole:
                self.perceived.append(seen.episode(episode, frames=False))
                bar.update()
        if not isinstance(perception, Discovering):
            with closing(system.make_env()) as env:
                fit_stages(stages, self.perceived, env)
            return self.whole
        if not (isinstance(perception, ObjectTracker) and isinstance(stages, StageTracker)):
            fit_stages(stages, self.perceived)
            return self.whole
        try:
            fit_stages(stages, self.perceived)
            used = {i for each in stages.stages for i in (each.object, each.reference)} - {BASE}
            perception.check_distinct(used)
            if (clear := perception.shows(used)).any() and not clear.all():
                fit_stages(stages, list(compress(self.perceived, clear)))
        except InputError as error:
            raise InputError(f"{error}; see {picture}" if picture else str(error)) from None
        finally:
            if picture:
                draw_understanding(perception, stages.stages, self.whole, picture)
        return self.whole

    def for_agent(self) -> list[Episode]:
        """Return their interaction steps with the features of the trained perception."""
        recipe = self._recipe
        if isinstance(recipe.demos, str) or self.label_frames or "stages" in self._system.parts:
            return self._cut_whole()
        record = self._through_navigator if recipe.navigate_demos else self._cut_whole
        nodes = (*LABEL_NODES, *PERCEPTION_NODES, "planner", "navigator", "encoder", "bc_encoder")
        weights = [fingerprint(self._system.parts.get(key)) for key in nodes]
        key = {"count": recipe.demos, "navigated": recipe.navigate_demos, "weights": weights}
        entry = self._system.cache.get("demos", nodes, lambda: _to_entry(record()), **key)
        return _from_entry(entry)

    def _from_files(self, path: Path, env: gym.Env) -> list[Episode]:
        recipe, perception = self._recipe, self._system.parts.get("perception")
        truth = perception.needs.truth if isinstance(perception, Needy) else ()
        if not (files := sketch_files(path)):
            return load_demonstrations(path, env.unwrapped, truth=truth)
        ways, mixed = lift_files(files, recipe.task, env), path.is_dir() and episode_files(path)
        recorded = load_demonstrations(path, env.unwrapped, truth=truth) if mixed else []
        with progress_bar("sketches", recipe.steps, "step", leave=False) as bar:
            self.sketched = sketched = try_sketches(
                ways, env, seed=recipe.seed, budget=recipe.steps, tried=bar.update
            )
        # With nothing better to follow, the agent explores around the misses.
        return recorded + sketched.successes or sketched.misses

    @property
    def _seeds(self) -> range:
        return episode_seeds(self._recipe.seed, Stream.DEMONSTRATIONS)

    def _cut(self, episode: Episode) -> Episode:
        classifier = self._system.parts.get("modenet")
        if self.cut_by_labeller:
            return interaction_only(episode, self._labeller.modes(episode))
        if classifier is None or (is_privileged(classifier) and not episode.truth):
            return episode
        if is_privileged(classifier):
            frames = Episode({**episode.observations, **episode.truth}).frames()
        else:
            frames = episode.frames()
        classifier.reset()
        modes = np.array([classifier.probability(frame) > 0.5 for frame in frames])
        return interaction_only(episode, modes) if modes.any() else episode

    def _cut_whole(self) -> list[Episode]:
        return list(map(self._cut, map(self._system.perceiver().episode, self.whole)))

    def _through_navigator(self) -> list[Episode]:
        with closing(self._system.deploy(self._system.make_env())) as env:
            return record_demonstrations(env, int(self._recipe.demos), self._seeds)


def fit_stages(stages: Any, episodes: Sequence[Episode], env: gym.Env | None = None) -> None:
    """Have `stages` find themselves in demonstrations whose observations hold `"objects"`. The
    shapes are those that were seen, or else any that `env` knows."""
    shapes = seen_shapes({key: column[0] for key, column in episodes[0].observations.items()})
    if shapes is None and env is not None and isinstance(env.unwrapped, Shaped):
        shapes = env.unwrapped.shapes()
    count = None if shapes is None else len(shapes.objects)
    motions = [
        Motion(
            hand_pose(each.observations),
            Pose.from_vector(each.observations["objects"][:, :count]),
            each.actions,
        )
        for each in episodes
    ]
    stages.fit(motions, shapes)


def _to_entry(episodes: list[Episode]) -> Entry:
    arrays = {
        f"{index}/{key}": value
        for index, episode in enumerate(episodes)
        for key, value in dict(
            episode.observations, actions=episode.actions, rewards=episode.rewards
        ).items()
    }
    return tensors(arrays), [episode.terminated for episode in episodes]


def _from_entry(entry: Entry) -> list[Episode]:
    stored, endings = entry
    tables: list[dict[str, np.ndarray]] = [{} for _ in endings]
    for name, value in stored.items():
        index, _, key = name.partition("/")
        tables[int(index)][key] = value.numpy()
    return [
        Episode(table, table.pop("actions"), table.pop("rewards"), terminated)
        for table, terminated in zip(tables, endings, strict=True)
    ]
