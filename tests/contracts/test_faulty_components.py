"""Each contract suite refuses components that have the right interface and do not do their job."""

import dataclasses
import inspect
import json
import math
from contextlib import contextmanager
from typing import ClassVar

import numpy as np
import pytest
import torch
from block_env import BlockEnv
from torch import nn

from planrl import registry
from planrl.agents import BC, TD3
from planrl.agents.protocols import Decision
from planrl.contracts import SUITES, contract
from planrl.contracts.bench import Bench
from planrl.data.episode import Episode, stack
from planrl.data.labels import TruthLabeller
from planrl.data.replay import Replay
from planrl.envs import MetaWorldEnv
from planrl.navigation import Navigator, StageTracker
from planrl.perception import KeypointNet
from planrl.perception.poses import TruePoses
from planrl.planners import AITStar, PlanResult, StraightLine

pytestmark = pytest.mark.xdist_group("contracts")


class StuckHand(MetaWorldEnv):
    def step(self, action):
        observation, *rest = super().step(action)
        return observation | {"proprio": self.first["proprio"].copy()}, *rest

    def reset(self, *, seed=None, options=None):
        self.first, info = super().reset(seed=seed, options=options)
        return self.first, info


class FrozenCamera(StuckHand):
    def step(self, action):
        observation, *rest = MetaWorldEnv.step(self, action)
        return observation | {"image": self.first["image"].copy()}, *rest


class Blocks(BlockEnv):
    def project(self, points):
        return points[:, :2]


class TurnsBackwards(Blocks):
    def step(self, action):
        return super().step(action * np.float32([1, 1, 1, -1, -1, -1, 1]))


class HidesItsTurn(Blocks):
    def __init__(self):
        super().__init__()
        self.embodiment = dataclasses.replace(self.embodiment, turn=None)


class RepeatsOneFrame:
    count = 30

    def gather(self, env, seeds):
        observation, _ = env.reset(seed=next(iter(seeds)))
        yield Episode(stack([observation] * self.count)), self.count


class NoWaypoints(TruthLabeller):
    def label(self, episodes):
        frames = super().label(episodes)
        return dataclasses.replace(frames, waypoints=np.zeros_like(frames.waypoints))


class SwapsModes(TruthLabeller):
    def label(self, episodes):
        frames = super().label(episodes)
        return dataclasses.replace(frames, modes=~frames.modes)


class Blind(KeypointNet):
    def forward(self, observations):
        points, errors = super().forward(observations)
        return torch.zeros_like(points), errors


class StaleObjects(TruePoses):
    first = None

    def annotate(self, observation):
        self.first = observation["objects"] if self.first is None else self.first
        return {**observation, "objects": self.first}


class NeverAdvances(StageTracker):
    def _next_stage(self, attempt):
        return None


class StaysInItsLastStage(StageTracker):
    def reset(self):
        if not self.stages:
            super().reset()


class FixedWaypoint(StageTracker):
    def annotate(self, observation):
        return super().annotate(observation) | {"waypoint": self.stages[0].contacts[0].as_vector()}


class StoresOneStage(StageTracker):
    def arrays(self):
        return {name: each for name, each in super().arrays().items() if name.startswith("0.")}


class NeverForgets:
    frames = 0

    def reset(self):
        pass

    def probability(self, observation):
        self.frames += 1
        return 1 / self.frames


class Scribbles(NeverForgets):
    def probability(self, observation):
        observation["proprio"][0] = 0
        return 0.0


class InMillimetres(NeverForgets):
    def waypoint(self, observation):
        return 1000 * observation["proprio"][:3]


class StaysPut(NeverForgets):
    def waypoint(self, observation):
        return observation["proprio"][:3]


class AtTheOrigin(NeverForgets):
    def waypoint(self, observation):
        return np.zeros(3)


class EulerAngles(NeverForgets):
    def waypoint(self, observation):
        return np.array([0.1, 0.6, 0.1, np.pi, 0, 0, 0])


class GivesUpAtOnce:
    def plan(self, start, goal, *, bounds, checker, time_limit=None):
        return PlanResult(False, np.array([start]), math.inf, "no_path")


class GivesUpAtAWall:
    def plan(self, start, goal, *, bounds, checker, time_limit=None):
        return StraightLine().plan(start, goal, bounds=bounds, checker=checker)


class TriesOneGoal(AITStar):
    def plan(self, start, goal, **query):
        return super().plan(start, np.atleast_2d(goal)[0], **query)


class Unchecked(StraightLine):
    def __init__(self):
        super().__init__(check=False)


class NeverMoves(Navigator):
    def next_state(self, observation, space, truth=None):
        self.navigating = False


class NeverTurns(Navigator):
    def _plan(self, waypoint, observation, space):
        super()._plan(waypoint[:3], observation, space)


class NoFeatures(nn.Module):
    inputs, size, frozen = ("proprio",), 4, True

    def forward(self, observations):
        return torch.zeros_like(observations["proprio"])


class NoLessons(BC):
    def lessons(self, demonstrations):
        return iter(())


class OneAction(BC):
    def act(self, observations, *, explore=False):
        actions, imitated = super().act(observations)
        return Decision(actions[:1].expand_as(actions), imitated)


class TrainsOnlyCritics(TD3):
    def update(self, batch):
        return {"critic_loss": self._update_critics(batch)[0]}


class KeepsOneEpisode(Replay):
    def add(self, episode):
        if not self.episodes:
            super().add(episode)


class WritesNothing:
    @contextmanager
    def open(self, folder, recipe):
        yield self

    def log_metrics(self, metrics, step):
        pass


class WritesOnlyTheRecipe(WritesNothing):
    def open(self, folder, recipe):
        (folder / "recipe.json").write_text(json.dumps(recipe))
        return super().open(folder, recipe)


class Appends:
    mode = "a"

    @contextmanager
    def open(self, folder, recipe):
        with (folder / "log.jsonl").open(self.mode) as self.file:
            yield self

    def log_metrics(self, metrics, step):
        print(json.dumps(metrics), file=self.file)


class Overwrites(Appends):
    mode = "w"


class DropsLateColumns(Appends):
    def log_metrics(self, metrics, step):
        super().log_metrics({"critic_loss": metrics["critic_loss"]}, step)


class Prints(WritesNothing):
    def log_metrics(self, metrics, step):
        print(step, metrics)


class Sends(WritesNothing):
    server: ClassVar[list] = []

    def log_metrics(self, metrics, step):
        self.server.append(metrics)


FAULTS = [
    ("env", StuckHand, "the hand does not go where it is sent"),
    ("env", FrozenCamera, "no camera shows"),
    ("env", TurnsBackwards, "does not turn as it is told"),
    ("env", HidesItsTurn, "actions are not as declared"),
    ("frames", RepeatsOneFrame, "frames are copies"),
    ("labeller", NoWaypoints, "waypoints ignore the frames"),
    ("labeller", SwapsModes, "the hand is no nearer"),
    ("perception", Blind, "ignores the frames"),
    ("perception", StaleObjects, "ignores the frames"),
    ("stages", NeverAdvances, "does not reach its last stage"),
    ("stages", StaysInItsLastStage, "remembered something"),
    ("stages", FixedWaypoint, "waypoint ignores the objects"),
    ("stages", StoresOneStage, "other stages once it is restored"),
    ("modenet", NeverForgets, "remembered something"),
    ("modenet", Scribbles, "changed the observation"),
    ("navnet", InMillimetres, "not in metres"),
    ("navnet", StaysPut, "leaves the hand where it is"),
    ("navnet", AtTheOrigin, "all zero"),
    ("navnet", EulerAngles, "no unit quaternion"),
    ("planner", GivesUpAtOnce, "it gave up"),
    ("planner", GivesUpAtAWall, "it gave up"),
    ("planner", TriesOneGoal, "it gave up"),
    ("planner", Unchecked, "crosses the wall"),
    ("navigator", NeverMoves, "not at the waypoint"),
    ("navigator", NeverTurns, "not turned as asked"),
    ("encoder", NoFeatures, "features ignore the observation"),
    ("bc", NoLessons, "learns nothing"),
    ("bc", OneAction, "actions ignore the observation"),
    ("agent", TrainsOnlyCritics, "never changes its actions"),
    ("replay", KeepsOneEpisode, "never samples"),
    ("logger", WritesNothing, "critic_loss=731.625 of step 500"),
    ("logger", WritesOnlyTheRecipe, "critic_loss=731.625 of step 500"),
    ("logger", Overwrites, "critic_loss=731.625 of step 500"),
    ("logger", DropsLateColumns, "objects=0.875 of step 1000"),
]
WORDS = dict.fromkeys((StaleObjects, NeverTurns), ("task=robosuite-stack", "profile=state"))


@pytest.fixture
def run_suite(request, monkeypatch):
    """Return a function that runs the suite of a class, with `methods` in place of its own."""

    def run(kind, component, **methods):
        name = component.__name__.lower()
        monkeypatch.setitem(registry._COMPONENTS[kind], name, component)
        suite = type("Suite", (contract(kind, name, *WORDS.get(component, ())),), methods)()
        bench = Bench(suite.words)
        for test in (getattr(suite, name) for name in dir(suite) if name.startswith("test_")):
            _, *fixtures = inspect.signature(test).parameters
            test(bench, *map(request.getfixturevalue, fixtures))

    return run


def test_every_suite_is_tried_on_a_fault():
    assert {kind for kind, *_ in FAULTS} == set(SUITES)


@pytest.mark.parametrize(
    ("kind", "component", "reason"), FAULTS, ids=[fault[1].__name__ for fault in FAULTS]
)
def test_a_faulty_component_fails_its_suite(kind, component, reason, run_suite):
    with pytest.raises(AssertionError, match=reason):
        run_suite(kind, component)


@pytest.mark.parametrize("logger", [Appends, Prints])
def test_a_logger_may_store_or_print_its_rows(logger, run_suite):
    run_suite("logger", logger)


def test_a_logger_that_sends_its_rows_away_passes_once_the_suite_can_fetch_them(run_suite):
    with pytest.raises(AssertionError, match=r"override received\(\)"):
        run_suite("logger", Sends)
    Sends.server.clear()
    run_suite("logger", Sends, received=lambda suite, folder: json.dumps(Sends.server).encode())
