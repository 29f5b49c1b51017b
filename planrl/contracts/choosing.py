"""From a component's name to its suite."""

from planrl.contracts.bench import Suite
from planrl.contracts.suites import learning, navigation, offline, surroundings
from planrl.errors import unknown

SUITES: dict[str, type[Suite]] = {
    "env": surroundings.EnvSuite,
    "frames": offline.FrameSourceSuite,
    "labeller": offline.LabellerSuite,
    "perception": offline.PerceptionSuite,
    "modenet": navigation.ModeClassifierSuite,
    "navnet": navigation.WaypointPredictorSuite,
    "planner": navigation.PlannerSuite,
    "navigator": navigation.NavigatorSuite,
    "encoder": learning.EncoderSuite,
    "bc": learning.PolicySuite,
    "agent": learning.AgentSuite,
    "replay": learning.ReplaySuite,
    "logger": surroundings.LoggerSuite,
}


def contract(kind: str, name: str, *overrides: str) -> type[Suite]:
    """Return a class of tests for one component. pytest collects it under a name like `TestMine`.

    Args:
        overrides: Changes to the recipe that the component is built from, such as
            `"modenet.height=0.2"`. The task is `coffee-push` unless they name another.
    """
    if kind not in SUITES:
        raise unknown("kind of component", kind, SUITES)
    words = ("task=coffee-push", f"{kind}.name={name}", *overrides)
    return type(f"Test[{kind}.{name}]", (SUITES[kind],), {"kind": kind, "words": words})
