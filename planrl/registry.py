"""Names to components. Nothing is imported until a component is asked for."""

from collections.abc import Callable

from planrl.config import plugins
from planrl.errors import InputError, unknown
from planrl.importing import resolve

_COMPONENTS: dict[str, dict[str, str | type]] = {
    "env": {
        "metaworld": "planrl.envs.metaworld.env:MetaWorldEnv",
        "ur3e": "planrl.envs.ur3e.env:UR3eEnv",
        "gymnasium": "planrl.envs.gymnasium.env:GymnasiumEnv",
        "robosuite": "planrl.envs.robosuite.env:RobosuiteEnv",
    },
    "frames": {
        "staged": "planrl.data.staging:StagedFrames",
        "expert": "planrl.data.expert_frames:ExpertFrames",
        "survey": "planrl.data.survey:Survey",
        "wander": "planrl.data.wander:Wander",
    },
    "labeller": {
        "truth": "planrl.data.labels:TruthLabeller",
        "grasps": "planrl.data.grasp_labels:GraspLabeller",
        "hindsight": "planrl.data.hindsight:HindsightLabeller",
        "state": "planrl.data.state_labels:StateLabeller",
    },
    "perception": {
        "keypoints": "planrl.perception.keypoint_net:KeypointNet",
        "tabletop": "planrl.perception.tabletop:TabletopNet",
        "state": "planrl.perception.state:StatePoints",
        "objects": "planrl.perception.objects.tracker:ObjectTracker",
        "colour": "planrl.perception.colour:ColourTracker",
        "oracle": "planrl.perception.poses:TruePoses",
        "calibrating": "planrl.perception.calibration.tracker:CalibratingTracker",
    },
    "stages": {"demonstrated": "planrl.navigation.stage_tracker:StageTracker"},
    "modenet": {
        "keypoints": "planrl.modes:ModeNet",
        "resnet": "planrl.modes:ResNetModeNet",
        "oracle": "planrl.modes:DistanceRule",
        "constant": "planrl.modes:ConstantMode",
        "stages": "planrl.navigation.stage_rules:StageMode",
    },
    "navnet": {
        "keypoints": "planrl.waypoints:NavNet",
        "cnn": "planrl.waypoints:ConvNavNet",
        "oracle": "planrl.waypoints:TrueWaypoint",
        "stages": "planrl.navigation.stage_rules:StageWaypoint",
    },
    "planner": {
        "ait-star": "planrl.planners:AITStar",
        "straight-line": "planrl.planners:StraightLine",
    },
    "navigator": {"navigator": "planrl.navigation:Navigator"},
    "encoder": {
        "keypoints": "planrl.perception.features:KeypointFeatures",
        "pixels": "planrl.networks.encoders:PixelEncoder",
        "small": "planrl.networks.small_encoder:SmallEncoder",
        "resnet": "planrl.networks.encoders:ResNetEncoder",
        "state": "planrl.perception.state:StateFeatures",
        "stages": "planrl.perception.poses:StageFeatures",
    },
    "bc": {"bc": "planrl.agents:BC", "replay": "planrl.agents.replaying:DemonstrationReplay"},
    "agent": {
        "ibrl": "planrl.agents:IBRL",
        "td3": "planrl.agents:TD3",
        "residual": "planrl.agents.residual:ResidualIBRL",
    },
    "replay": {"n-step": "planrl.data.replay:Replay"},
    "logger": {
        "tensorboard": "planrl.training.loggers:TensorBoard",
        "wandb": "planrl.training.loggers:WeightsAndBiases",
    },
}


def kinds() -> list[str]:
    return list(_COMPONENTS)


def names(kind: str) -> list[str]:
    """Return the names of a kind's components: planrl's own, registered ones, and plugins."""
    return [*_own(kind), *packages(kind)]


def packages(kind: str) -> dict[str, str]:
    """Return the package of each plugin of a kind, by the plugin's name."""
    return {
        plugin.name: plugin.package
        for plugin in plugins.installed().plugins
        if plugin.kind == kind and plugin.name and plugin.name not in _own(kind)
    }


def register[T: type](kind: str, name: str) -> Callable[[T], T]:
    """Return a class decorator that makes the class available to recipes under `name`."""

    def add(component: T) -> T:
        if name in _own(kind):
            raise InputError(f"there is already a {kind} named {name!r}")
        _COMPONENTS[kind][name] = component
        return component

    return add


def is_registered(kind: str, name: str) -> bool:
    """Whether a component came through `register`, and is unknown to other processes."""
    if address(kind, name):
        return False
    return all((each.kind, each.name) != (kind, name) for each in plugins.installed().plugins)


def address(kind: str, name: str) -> str | None:
    """Return where one of planrl's own components is, as `"module:Class"`; None for any other."""
    entry = _COMPONENTS[kind][name] if name in list(_own(kind)) else None
    return entry if isinstance(entry, str) else None


def lookup(kind: str, name: str) -> type:
    """Return a component's class, importing it if need be."""
    if name in list(_own(kind)):  # As a list, since a recipe may give a name that has no hash.
        entry = _COMPONENTS[kind][name]
        return resolve(entry) if isinstance(entry, str) else entry
    for plugin in plugins.installed().plugins:
        if (plugin.kind, plugin.name) == (kind, name):
            plugin.check(_built_in())
            return plugin.load()
    raise unknown(kind, name, names(kind))


def broken_plugins(*, load: bool = False) -> list[str]:
    """Return a line for each broken plugin. With `load`, import them all to find out."""
    found, unreadable = plugins.installed()
    lines = list(unreadable)
    for plugin in found:
        try:
            plugin.check(_built_in())
            if load:
                plugin.load()
        except InputError as error:
            lines.append(str(error))
    return lines


def _own(kind: str) -> dict[str, str | type]:
    if kind not in _COMPONENTS:
        raise unknown("kind of component", kind, _COMPONENTS)
    return _COMPONENTS[kind]


def _built_in() -> dict[str, list[str]]:
    return {
        kind: [name for name, entry in entries.items() if isinstance(entry, str)]
        for kind, entries in _COMPONENTS.items()
    }
