"""A constructor is given what the manual promises, in a run and on the contract bench alike."""

import contextlib
from inspect import Parameter, Signature

import pytest
from block_env import BlockEnv

from planrl import registry
from planrl.agents import BC
from planrl.config.signatures import parameters
from planrl.contracts.bench import Bench
from planrl.networks.encoders import Encoder
from planrl.perception import KeypointNet

pytestmark = pytest.mark.xdist_group("contracts")
SCALARS = {"task": "coffee-push", "seed": 7, "device": "cpu", "action_size": 4, "points": 2}
PARTS = {"perception": KeypointNet, "encoder": Encoder, "proposal": BC}
WHOLE = (*SCALARS, "observation_space", "embodiment")
ASKED = {
    "env": ("metaworld", ("task", "seed", "device")),  # The rest comes from it.
    "frames": ("staged", WHOLE),
    "labeller": ("truth", tuple(name for name in WHOLE if name != "points")),
    "perception": ("keypoints", WHOLE),
    "stages": ("demonstrated", WHOLE),
    "modenet": ("constant", (*WHOLE, "perception")),
    "navnet": ("oracle", (*WHOLE, "perception")),
    "planner": ("straight-line", (*WHOLE, "perception")),
    "navigator": ("navigator", (*WHOLE, "perception")),
    "encoder": ("keypoints", (*WHOLE, "perception")),
    "bc": ("bc", (*WHOLE, "perception", "encoder")),
    "agent": ("ibrl", (*WHOLE, *PARTS)),
    "replay": ("n-step", (*WHOLE, "perception")),
    "logger": (None, (*WHOLE, "perception")),
}
"""For each kind, the component to extend and the arguments that the extension asks for."""


class Silent:
    def open(self, folder, recipe):
        return contextlib.nullcontext()


def asking(kind, received):
    """Return a component of this kind whose constructor notes what it is given in `received`."""
    name, asked = ASKED[kind]
    base = Silent if name is None else registry.lookup(kind, name)
    own = parameters(base)

    def construct(self, **given):
        received.append({key: given[key] for key in asked if key in given})
        base.__init__(self, **{key: value for key, value in given.items() if key in own})

    more = [Parameter(key, Parameter.KEYWORD_ONLY, default=None) for key in asked if key not in own]
    named = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in own.values()]
    this = Parameter("self", Parameter.POSITIONAL_ONLY)
    construct.__signature__ = Signature([this, *named, *more])
    return type("Asking", (base,), {"__init__": construct})


def register(patch, kinds):
    received = {kind: [] for kind in kinds}
    for kind in kinds:
        patch.setitem(registry._COMPONENTS[kind], "asking", asking(kind, received[kind]))
    return received, [f"{kind}=asking" for kind in kinds]


def check(kind, calls, scalars):
    assert calls, f"no {kind} was built"
    for given in calls:
        assert set(given) == set(ASKED[kind][1]), kind
        for key, value in given.items():
            if key in scalars:
                assert value == scalars[key], (kind, key)
            elif key in PARTS:
                assert isinstance(value, PARTS[key]), (kind, key)
        if "embodiment" in given:
            assert given["embodiment"].action_size == scalars["action_size"]
            assert "proprio" in given["observation_space"].spaces


def test_every_kind_is_asked():
    assert list(ASKED) == registry.kinds()


BLOCKS = ("env=blocks", "task=blocks", "profile=state", "labeller=truth", "bc=replay")


@pytest.mark.parametrize(
    ("kinds", "words", "scalars"),
    [
        ([kind for kind in ASKED if kind != "stages"], ["task=coffee-push"], SCALARS),
        (["stages"], BLOCKS, SCALARS | {"task": "blocks", "action_size": 7}),
    ],
    ids=["metaworld", "blocks"],
)
def test_a_run_and_the_bench_give_each_kind_its_arguments(
    kinds, words, scalars, monkeypatch, tiny_run
):
    monkeypatch.setitem(registry._COMPONENTS["env"], "blocks", BlockEnv)
    received, names = register(monkeypatch, kinds)
    words = *words, *names, "seed=7", "steps=20"
    tiny_run("planrl", *words)
    for kind, calls in received.items():
        check(kind, calls, scalars)
        calls.clear()

    bench = Bench(words)
    for kind, calls in received.items():
        if kind != "env":
            bench.build(kind)
        check(kind, calls, scalars)
