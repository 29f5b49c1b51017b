"""The first stage: perception from labelled frames."""

from functools import cached_property, partial
from typing import Any

from planrl.abilities import Approached, Checking, Teachable
from planrl.data.episode import Episode
from planrl.data.labels import Frames
from planrl.errors import InputError
from planrl.runs.cache import Entry, fingerprint
from planrl.training import scores
from planrl.training.demonstrations import Demonstrations
from planrl.training.forking import forked_map
from planrl.training.needs import NeedsCheck
from planrl.training.progress import progress_bar
from planrl.training.seeds import Stream, episode_seeds, seed_stage
from planrl.training.supervised import teach
from planrl.training.system import LABEL_NODES, PERCEPTION_NODES, System

_SOURCES = {
    "frames": (Stream.LABELS, "labelled frames"),
    "held_out": (Stream.HELD_OUT_LABELS, "held-out frames"),
}
_SCORES = {"perception": scores.tracking, "modenet": scores.modes, "navnet": scores.waypoints}


class Labels:
    """The labelled frames, gathered only if some network is not in the cache."""

    def __init__(
        self, system: System, demonstrations: Demonstrations, cores: int | None = None
    ) -> None:
        self._cores = cores
        self._system, self._demonstrations = system, demonstrations
        self.labeller = system.build("labeller")
        self.demos = system.recipe.demos if demonstrations.label_frames else 0
        """The recipe's `demos`, if the frames include theirs."""

    def check(self, *, shown: bool = False) -> None:
        """Refuse the sources of frames and the labeller if they are used and cannot work here.

        Args:
            shown: Whether the labels are wanted even if nothing learns from them.
        """
        system, nodes = self._system, self._system.recipe.nodes
        parts = {key: system.parts.get(key) for key in PERCEPTION_NODES}
        taught = {key: part for key, part in parts.items() if isinstance(part, Teachable)}
        gathered = shown or bool(taught)
        for key in ("labeller",) if self.demos else ("frames", "labeller"):
            if gathered and nodes[key] is None:
                user = f"{next(iter(taught))} learns from" if taught else "this shows"
                raise InputError(f"{user} labelled frames, and {key} is null")
        if not (gathered or self._demonstrations.cut_by_labeller):
            return
        sources = {key: system.build(key) for key in _SOURCES if gathered and nodes[key]}
        with system.make_env() as env:
            check = NeedsCheck(system.recipe, env)
            check.offline({**sources, "labeller": self.labeller})
            check.labels(taught, self.labeller)
            for source in sources.values():
                if isinstance(source, Checking):
                    source.check(env.unwrapped)

    @cached_property
    def episodes(self) -> tuple[list[Episode], int]:
        """The episodes to learn from, and the steps that they took besides the demonstrations."""
        episodes, steps = self._gathered.get("frames", ([], 0))
        return episodes + self._shown, steps

    @cached_property
    def training(self) -> Frames:
        return self.labeller.label(self.episodes[0])

    @cached_property
    def held_out(self) -> tuple[Frames | None, int]:
        episodes, steps = self._gathered.get("held_out", ([], 0))
        if not episodes:
            return None, steps
        # Some labellers learn from the demonstrations where the waypoint is.
        frames = self.labeller.label(episodes + self._shown)
        return frames.select(frames.episodes < len(episodes)) if self._shown else frames, steps

    @property
    def _shown(self) -> list[Episode]:
        return self._demonstrations.whole if self.demos else []

    @cached_property
    def _gathered(self) -> dict[str, tuple[list[Episode], int]]:
        nodes = [node for node in _SOURCES if self._system.recipe.nodes[node] is not None]
        workers = min(self._system.workers(self._cores), max(len(nodes), 1))
        results = forked_map(self._gather, [(node,) for node in nodes], workers)
        return dict(zip(nodes, results, strict=True))

    def _gather(self, node: str) -> tuple[list[Episode], int]:
        recipe, (stream, name) = self._system.recipe, _SOURCES[node]
        source = self._system.build(node)
        episodes, total = [], 0
        with self._system.make_env() as env, progress_bar(name, source.count, "frame") as bar:
            for episode, steps in source.gather(env.unwrapped, episode_seeds(recipe.seed, stream)):
                episodes.append(episode)
                total += steps
                bar.update(len(next(iter(episode.observations.values()))))
            if node == "frames" and isinstance(env.unwrapped, Approached):
                total += env.unwrapped.approach.steps  # The labels' waypoints come from these.
        return episodes, total


def train_perception(system: System, labels: Labels) -> dict[str, Any]:
    """Train, or fetch from the cache, the networks that learn from labelled frames.

    Returns their held-out scores by node, and the size of the data behind them.
    """
    report: dict[str, Any] = {"label_frames": 0, "label_steps": 0, "held_out_steps": 0}
    report |= dict.fromkeys(PERCEPTION_NODES)
    for key in PERCEPTION_NODES:
        if isinstance(system.parts.get(key), Teachable):
            network = system.parts[key]
            nodes, make = (*LABEL_NODES, "perception", key), partial(_train, system, key, labels)
            start = fingerprint(network)
            weights, note = system.cache.get(key, nodes, make, start=start, demos=labels.demos)
            network.load_state_dict(weights)
            report |= note
    return report


def _train(system: System, key: str, labels: Labels) -> Entry:
    training, (held_out, held_out_steps) = labels.training, labels.held_out
    network = system.parts[key]
    seed_stage(system.recipe.seed, key, system.recipe.device)
    teach(network, training, system.recipe.device)
    note = {
        key: None if held_out is None else _SCORES[key](network, held_out),
        "label_frames": len(training),
        "label_steps": labels.episodes[1],
        "held_out_steps": held_out_steps,
    }
    return network.state_dict(), note
