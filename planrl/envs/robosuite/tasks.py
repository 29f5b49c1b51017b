"""The tasks and robots, and where their parts are in robosuite's models."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Task:
    """One of robosuite's environments.

    Attributes:
        environment: Its name in robosuite.
        objects: The body of each object, by the object's name.
        tables: The bodies whose first geom is a surface to work on.
        sizes: The range of the half sizes that robosuite draws for a box at each reset, in metres,
            by the attribute of its environment that holds the box.
        placed: What each reset puts somewhere else in the model, and so is in no state.
        goal: Where the first object has to go, from the second's origin, in metres.
    """

    environment: str
    max_steps: int
    objects: dict[str, str]
    tables: tuple[str, ...] = ("table",)
    sizes: dict[str, tuple[float, float]] = field(default_factory=dict)
    placed: str | None = None
    goal: tuple[float, float, float] = (0, 0, 0)


@dataclass(frozen=True)
class Robot:
    """An arm with robosuite's default gripper and controller.

    Attributes:
        reach: See `Embodiment`.
        turn: See `Embodiment`. It differs between axes and poses; this is the median at home.
        extent: How far from the base's axis a hand that points down works with ease, in metres.
    """

    reach: float
    turn: float
    extent: float


_SQUARE = {"square_nut": "SquareNut_main", "square_peg": "peg1"}
_ROUND = {"round_nut": "RoundNut_main", "round_peg": "peg2"}

TASKS = {
    "robosuite-lift": Task("Lift", 400, {"cube": "cube_main"}, sizes={"cube": (0.020, 0.022)}),
    "robosuite-can": Task(
        "PickPlaceCan",
        400,
        {"can": "Can_main", "bin": "bin2"},
        tables=("bin1", "bin2"),
        goal=(0.0975, 0.1225, 0),
    ),
    "robosuite-stack": Task("Stack", 400, {"red_cube": "cubeA_main", "green_cube": "cubeB_main"}),
    "robosuite-square": Task("NutAssemblySquare", 400, _SQUARE),
    "robosuite-door": Task("Door", 400, {"handle": "Door_latch"}, placed="door"),
    "robosuite-nut-assembly": Task("NutAssembly", 800, _SQUARE | _ROUND),
    "robosuite-tool-hang": Task(
        "ToolHang", 700, {"frame": "frame_root", "stand": "stand_root", "tool": "tool_root"}
    ),
}

ROBOTS = {
    "Panda": Robot(reach=0.0125, turn=0.07, extent=0.76),
    "UR5e": Robot(reach=0.012, turn=0.12, extent=0.85),
}
