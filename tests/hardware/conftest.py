import io
import os
import select
import sys

import pytest

from hardware.rehearsal import PATIENCE, Emulated, eventually, own_address, python
from planrl import cli
from planrl.envs.ur3e.env import UR3eEnv


@pytest.fixture(scope="package")
def emulators(tmp_path_factory):
    """The emulators of `lift`, with a calibrated leader."""
    path = tmp_path_factory.mktemp("cell") / "cell.yaml"
    with python("-m", "planrl", "robot", "emulate", path, "--address", own_address()) as process:
        assert process.stdout.readline().startswith("emulating")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(sys, "stdin", io.StringIO("\n\n"))
            assert cli.main(["robot", "calibrate", str(path)]) == 0
        yield Emulated(path, process)


@pytest.fixture
def emulated(emulators):
    """The emulators, untroubled and with the arm at home."""
    emulators.ask(inject="clear")
    eventually(lambda: emulators.ask()["robot_connections"] == 0)
    eventually(lambda: len(emulators.ask()["ports"]) == 6)
    emulators.ask(inject="stopped-script")  # One that a failed test has left.
    emulators.await_standstill()
    emulators.ask(inject="clear")
    emulators.ask(demonstrate=False)
    emulators.ask(freedrive=emulators.cell.joints(emulators.cell.home))
    emulators.received()
    return emulators


@pytest.fixture
def answers(monkeypatch):
    """Return a function that sets all that will be typed. By default: arm, then Enter for ever."""

    def answer(text="arm\n" + "\n" * 1000):
        monkeypatch.setattr(sys, "stdin", io.StringIO(text))

    answer()
    return answer


@pytest.fixture
def keyboard(monkeypatch):
    """Return a function that makes stdin a terminal, and types on it."""
    near, far = os.openpty()
    with open(far) as terminal:

        def type_(text):
            monkeypatch.setattr(sys, "stdin", terminal)
            os.write(near, text.encode())
            assert select.select([terminal], [], [], PATIENCE)[0]

        yield type_
    os.close(near)


@pytest.fixture
def make_env(emulated, answers, tmp_path):
    """Return a function that builds `lift` on the emulators, with these keys in its cell file."""
    built = []

    def make(**keys):
        built.append(UR3eEnv("lift", cell=emulated.variant(tmp_path, keys)))
        return built[-1]

    yield make
    for env in built:
        env.close()
