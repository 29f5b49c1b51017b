import os
import signal
from collections import defaultdict
from functools import cache
from itertools import chain
from pathlib import Path

import gymnasium as gym
import pytest
from toys import SHORT_EPISODE, briefly

COSTLY_FIXTURES = ("run", "emulators")
LONGEST_FIRST = (
    *("emulators", "run", "contracts", "test_pairs", "test_install", "test_sweep", "test_teach"),
    *("test_pipeline", "objects from depth", "test_resume", "test_demonstration_files"),
    *("test_grasp_labels", "test_study", "test_metaworld", "test_limits", "test_gymnasium"),
    *("test_docs", "test_stages", "test_scripts", "test_env", "test_driving_the_robot"),
)
"""The groups of tests that start before all others, so that the processes end together."""


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since the tests of a robot mostly wait for it."""
    return os.process_cpu_count() + 1


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the tests that share a costly fixture, or else a file, to one process."""
    ranks = {}
    for item in items:
        if marked := item.get_closest_marker("xdist_group"):
            (group,) = marked.args
        else:
            shared = (name for name in COSTLY_FIXTURES if name in item.fixturenames)
            group = next(shared, item.path.stem)
            item.add_marker(pytest.mark.xdist_group(group))
        ranks[item] = LONGEST_FIRST.index(group) if group in LONGEST_FIRST else len(LONGEST_FIRST)
    items.sort(key=ranks.get)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache, and let them share one of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANRL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
        yield


@pytest.fixture(scope="module")
def foreign_package(tmp_path_factory):
    """Let other processes find the environments of `foreign_env`, as those of a package."""
    (about := tmp_path_factory.mktemp("package") / "foreign-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: foreign\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[gymnasium.envs]\nforeign = foreign_env\n")
    with pytest.MonkeyPatch.context() as patch:
        for folder in (about.parent, Path(__file__).parent / "support"):
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session")
def run(tmp_path_factory, private_cache):
    """A short run of the default recipe, with perception that is good enough to navigate by."""
    import planrl

    overrides = [
        *("task=coffee-push", "steps=600", "frames.count=800", "held_out.count=100"),
        *("perception.crop_updates=600", "perception.updates=60", "perception.placing_updates=900"),
        *("bc.updates=500", "evaluation.episodes=5", "evaluation.every=300"),
        "evaluation.interim_episodes=1",
    ]
    folder = tmp_path_factory.mktemp("runs") / "a run, déjà vu"
    return planrl.train(planrl.load_recipe(overrides=overrides), folder)


@pytest.fixture
def short_episodes(monkeypatch):
    """End a policy's episodes early. One that has learnt nothing would use up all their steps."""
    from planrl.training.system import System

    def deploy(system, env, inside=None, usual=System.deploy):
        return usual(system, gym.wrappers.TimeLimit(env, SHORT_EPISODE), inside)

    monkeypatch.setattr(System, "deploy", deploy)


@pytest.fixture(scope="module")
def spare_envs():
    spare = defaultdict(list)
    yield spare
    for env in chain(*spare.values()):
        type(env).close(env)


@pytest.fixture
def reused_envs(spare_envs, monkeypatch):
    """Hand out a MetaWorld that a stage has closed, where a new one would be the same.

    A run builds up to seven, and an episode is a function of its seed alone.
    """
    from planrl.training import system

    def build(recipe, usual=system.build_env):
        if recipe.nodes["env"]["name"] != "metaworld":
            return usual(recipe)
        spare = spare_envs[repr([recipe.task, recipe.seed, recipe.nodes["env"]])]
        env = spare.pop() if spare else usual(recipe)
        env.close = cache(lambda: spare.append(env))
        return env

    monkeypatch.setattr(system, "build_env", build)


@pytest.fixture
def tiny_run(tmp_path, short_episodes, reused_envs):
    """Return a function that runs a recipe in seconds, too briefly to learn anything."""
    import planrl

    def run(recipe, *words, out="run", cores=1):
        return planrl.train(briefly(recipe, words), tmp_path / out, cores=cores)

    return run
