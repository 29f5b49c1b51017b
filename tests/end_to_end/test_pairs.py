"""Any two components either run together, or are refused in one line before anything is written.

A run holds one component of each kind, and so tries many pairs at once.
"""

import importlib.util
from collections import Counter
from contextlib import closing, nullcontext
from dataclasses import replace
from functools import cache
from itertools import combinations

import gymnasium as gym
import pytest
from foreign_env import words as foreign

import planrl
from planrl import registry
from planrl.config.recipe import settable
from planrl.training import pipeline, system
from planrl.training.demonstrations import Demonstrations
from planrl.training.loggers import WeightsAndBiases
from planrl.training.offline import Labels

HOMES = [
    ("task=coffee-push", "env.size=32"),
    tuple(foreign(image="top")),
    ("task=robosuite-lift", "profile=state", "env.cameras=[agentview]", "env.size=32"),
    ("task=pick-place", "profile=objects", "env.variations=false"),
    ("task=pick-and-place",),
    ("task=robosuite-lift", "profile=colour", "env.size=32"),
    ("task=lift", "profile=objects"),
]
"""Recipes that work as they are. Each component is put into these."""
COMMON = ("steps=8", "demos=1", "evaluation.episodes=1", "evaluation.videos=0")
SMALL = {
    **dict.fromkeys(("updates", "crop_updates", "placing_updates"), 1),
    **{"batch_size": 2, "hidden": 4, "update_every": 4, "capacity": 1000, "count": 8},
    **{"weights": None, "window": None},
}
"""For whichever component takes them."""
OTHERWISE = {"survey": {"count": 400}, "navigator": {"max_steps": 2}}
"""A survey needs its steps, and a navigator must leave some to the agent."""
COMPONENTS = [
    (kind, name)
    for kind in registry.kinds()
    for name in registry.names(kind)
    if kind != "logger" or importlib.util.find_spec(name)
]


class Shared(gym.Wrapper):
    """An environment that outlives its runs."""

    def close(self):
        pass


def remembering(function, key):
    """`functools.cache`, by what `key` makes of the arguments."""
    results = {}

    def remembered(*arguments):
        if (name := repr(key(*arguments))) not in results:
            results[name] = function(*arguments)
        return results[name]

    return remembered


@pytest.fixture
def quickly(monkeypatch):
    """Build each environment and gather its data once, end episodes early, and draw nothing."""
    envs, deploy = [], system.System.deploy

    def build(recipe, build_env=system.build_env):
        envs.append(env := build_env(recipe))
        return Shared(env)

    def scene(recipe):
        return recipe.task, recipe.nodes["env"], recipe.demos

    def source(labels, node):
        return scene(labels._system.recipe), node, labels._system.recipe.nodes[node]

    whole = remembering(Demonstrations.whole.func, lambda self: scene(self._recipe))
    monkeypatch.setattr(system, "build_env", remembering(build, scene))
    monkeypatch.setattr(Demonstrations, "whole", property(whole))
    monkeypatch.setattr(Labels, "_gather", remembering(Labels._gather, source))
    monkeypatch.setattr(
        system.System,
        "deploy",
        lambda self, env, inside=None: deploy(self, gym.wrappers.TimeLimit(env, 4), inside),
    )
    monkeypatch.setattr(pipeline, "draw_curves", lambda *_: None)
    monkeypatch.setattr(WeightsAndBiases, "open", lambda *_: nullcontext())  # It starts a service.
    yield
    for env in envs:
        env.close()


@cache
def home_recipe(home):
    return planrl.load_recipe(overrides=[*home, *COMMON])


@cache
def node_of(home, kind, name):
    """Return a component's node, with the home's arguments if it is the home's own."""
    own = home_recipe(home).nodes[kind]
    if own is None or own["name"] != name:
        defaults = {k: p.default for k, p in settable(registry.lookup(kind, name)).items()}
        own = {"name": name, **defaults}
    small = SMALL | OTHERWISE.get(name, {})
    return {key: small.get(key, value) for key, value in own.items()}


def names_in(home):
    nodes = home_recipe(home).nodes
    return {kind: nodes[kind]["name"] for kind in registry.kinds() if nodes[kind]}


def recipe_of(home, chosen):
    """Return the home with these components in it. Its frames are its held-out frames too."""
    names = names_in(home) | dict(chosen)
    nodes = {kind: node_of(home, kind, name) for kind, name in names.items()}
    held_out = None if names.get("frames") == "survey" else nodes.get("frames")  # It is long.
    recipe = home_recipe(home)
    return replace(recipe, nodes={**recipe.nodes, **nodes, "held_out": held_out})


def accepts(home, chosen):
    return passes_checks(home, frozenset((names_in(home) | dict(chosen)).items()))


@cache
def passes_checks(home, chosen):
    """Make the checks that come before a run writes anything."""
    try:
        with closing(system.System(recipe_of(home, chosen))) as built:
            demonstrations = Demonstrations(built)
            Labels(built, demonstrations).check()
            demonstrations.check()
    except planrl.InputError as error:
        assert "\n" not in str(error)
        return False
    return True


def pairs(components):
    return {(a, b) for a, b in combinations(sorted(components), 2) if a[0] != b[0]}


def fill(home, pair, fitting, left):
    """Return a component of each kind: the pair, and others that try most of the pairs `left`."""
    chosen = dict(pair)
    for kind in registry.kinds():
        options = [each for each in fitting if each[0] == kind and kind not in chosen]
        if options:
            untried = Counter(each for pair in left for each in pair)
            best = max(options, key=lambda o: (len(pairs([*chosen.items(), o]) & left), untried[o]))
            chosen[kind] = best[1]
    found = list(chosen.items())
    while not accepts(home, found):  # The pair comes first, and is known to be accepted.
        found.pop()
    return found


def test_every_pair_of_components_runs_or_is_refused_in_one_line(quickly, tmp_path):
    fitting = {}
    for home in HOMES:
        env = "env", names_in(home)["env"]
        others = [each for each in COMPONENTS if each[0] != "env" and accepts(home, [each])]
        fitting[home] = [env, *others]
    assert {each for found in fitting.values() for each in found} == set(COMPONENTS)

    left, ran = pairs(COMPONENTS), []
    while left:
        left.remove(pair := min(left))
        envs = [each for each in pair if each[0] == "env"]
        homes = [home for home in HOMES if {*envs} <= {*fitting[home]}]
        home = max(homes, key=lambda home: len({*pair} & {*fitting[home]}))
        if accepts(home, pair):
            chosen = names_in(home) | dict(fill(home, pair, fitting[home], left))
            planrl.train(recipe_of(home, chosen), tmp_path / str(len(ran)), cores=1)
            left -= pairs(chosen.items())
            ran.append(chosen)
    assert {each for chosen in ran for each in chosen.items()} == set(COMPONENTS)
