import os
import signal

import pytest
from toys import briefly


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and so would every program that a test interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Send the tests that share a costly fixture to one process."""
    for item in items:
        if shared := {"run", "local"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group(min(shared)))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache, and let them share one of their own."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PLANRL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("OMP_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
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
def tiny_run(tmp_path):
    """Return a function that runs a recipe in seconds, too briefly to learn anything."""
    import planrl

    def run(recipe, *words, out="run", cores=1):
        return planrl.train(briefly(recipe, words), tmp_path / out, cores=cores)

    return run
