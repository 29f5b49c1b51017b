"""Mistakes in a cell file, or on the command line, get one line before anything starts."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest

from hardware.rehearsal import needs_the_extra, own_address
from planrl import cli
from planrl.envs.ur3e.env import UR3eEnv
from planrl.errors import InputError
from planrl.hardware.cell import Cell, read_cell

EXAMPLE = Path(__file__).parents[2] / "examples/cell.yaml"
MEASURED = """
table: 0
home: [-0.31, 0, 0.15]
workspace: {low: [-0.45, -0.14, 0.012], high: [-0.21, 0.14, 0.16]}
"""
ROBOT = f"robot: {own_address()}{MEASURED}"
MISTAKES = {
    "format: 2\nnovelty: 1": "has format 2; this planrl reads format 1",
    "format: one": "has format one",
    "worksapce: {}": "unknown key 'worksapce': did you mean 'workspace'?",
    "limits: {sped: 1}": "did you mean 'limits.speed'?",
    "obstacles: [{low: [0, 0, 0], hihg: [1, 1, 1]}]": "did you mean 'obstacles.0.high'?",
    "cameras: {writs: '1'}": "unknown camera 'writs': did you mean 'wrist'?",
    "cameras: {wrist: '1', environment: '1'}": "both have the same serial number",
    "leader: {baud: 57600}": "leader.port is missing",
    "leader: /dev/ttyUSB0": "for leader: it should hold keys and values",
    "leader: {port: a, signs: [1, 1, 0, 1, 1, 1]}": "each is 1 or -1",
    "leader: {port: a, baud: 1234}": "bad value 1234 for leader.baud",
    "limits: {speed: 5}": "for limits.speed: it should be less than or equal to 1, in m/s",
    "limits: {force: .nan}": "for limits.force",
    "turn: 90": "for turn: it should be less than or equal to 3.1416, in radians",
    "home: [-0.3, 0]": "home has too few numbers",
    "home: [-0,3, 0, 0,1]": "for home: it should have at most 3 items",
    "home: [-0.3, 0, 0.3]": "home [-0.3, 0, 0.3] is outside the workspace",
    "toy: [-0.3, 0.3]": "toy [-0.3, 0.3] is outside the workspace",
    "place: [-0.3, 0, 0]": "place [-0.3, 0, 0] is outside the workspace",
    "grasp_height: 0": "grasp_height [0] is outside the workspace",
    "area: [[-0.3, 0], [-0.3, 0.1], [-0.5, 0.1], [-0.4, 0]]": "area [-0.5, 0.1] is outside",
    "area: [[-0.3, 0], [-0.4, 0.1], [-0.3, 0.1], [-0.4, 0]]": "corners in order",
    "workspace: {low: [-0.2, 0, 0.1], high: [-0.4, 0.1, 0.2]}": "along x, low (-0.2) should be",
    "workspace: {low: [-450, -145, 12], high: [-210, 145, 160]}": "[-450, -145, 12] is far",
    "workspace: {low: [-0.3, -0.2, 0.02], high: [0.3, 0.2, 0.16]}": "cannot point down at",
    "table: 0.01": "lets the fingertips into the table",
    "obstacles: [{low: [1, 1, 1], high: [2, 2, 0]}]": "obstacles.0: along z",
    "attachments: [{low: [0, 0, 0], high: [0.1, 0, 0.1]}]": "attachments.0: along y",
    "obstacles: [{low: [-0.2, -0.2, 0.3], high: [0, 0, 0.5]}]": "the arm is in an obstacle",
    "robot: ur3e": "workspace is missing: with a robot, measure",
    "robot: 192.0.2.010": "for robot: it should be an IPv4 address",
    "robot: 192.0.2.1:30004": "for robot: it should be an IPv4 address",
    "robot: 192.0.2.1\nemulated: true": "emulated is true, so robot should be",
}


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "cell.yaml").write_text(text)
        return str(tmp_path / "cell.yaml")

    return write


@pytest.mark.parametrize("text", MISTAKES)
def test_a_mistake_is_named(text, write):
    with pytest.raises(InputError) as caught:
        read_cell(path := write(text))
    message = str(caught.value)
    assert message.startswith(path) and MISTAKES[text] in message and "\n" not in message


@pytest.mark.parametrize(
    "text",
    [
        "obstacles: [{low: [-440, 100, 0], high: [-400, 140, 100]}]",
        "obstacles: [{low: [-44, 10, 0], high: [-40, 14, 10]}]",
        "obstacles: [{low: [-17, 4, 0], high: [-16, 5.5, 4]}]",
        "obstacles: [{low: [-100, -100, -5], high: [100, 100, -2]}]",
        "attachments: [{low: [-45, 72, 27], high: [45, 97, 52]}]",
        *("table: -20", "table: -2", "table: 20", "home: [-310, 0, 155]", "grasp_height: 16"),
        *("toy: [-33, -8]", "place: [-0.33, 0.085, 58]"),
    ],
)
def test_millimetres_centimetres_and_inches_are_refused(text, write):
    with pytest.raises(InputError, match="lengths are in metres"):
        read_cell(write(text))


def test_an_endless_wall_a_far_cupboard_and_a_floor_are_in_metres(write):
    wall = "{low: [-100, 0.3, -100], high: [100, 100, 100]}"
    cupboard = "{low: [2, 2, 0], high: [3, 3, 2]}"
    assert len(read_cell(write(f"table: -0.8\nobstacles: [{wall}, {cupboard}]")).obstacles) == 2


@pytest.mark.parametrize(("text", "limit"), [("{}", 25), ("{force: 60}", 25), ("{force: 12}", 12)])
def test_the_force_limit_is_one_that_a_30_newton_sensor_can_read(text, limit, write):
    assert read_cell(write(f"limits: {text}")).limits.force == limit


def test_the_example_is_valid_and_like_the_defaults_names_no_robot():
    example = read_cell(EXAMPLE)
    assert example.robot is None and Cell().robot is None
    assert example.attachments == Cell().attachments
    assert example.cameras["wrist"] == "000000000001"
    assert example.leader.calibration == str(EXAMPLE.with_name("cell-gello.yaml"))


def test_a_task_asks_only_for_its_own_places(write):
    path = write("workspace: {low: [-0.4, -0.1, 0.012], high: [-0.25, 0.1, 0.16]}")
    UR3eEnv("pick-and-place", cell=path).close()
    with pytest.raises(InputError, match=r"area .* is outside the workspace.*lift needs it"):
        UR3eEnv("lift", cell=path)


def test_a_task_needs_its_cameras(write):
    with pytest.raises(InputError, match="needs the environment camera"):
        UR3eEnv("pick-and-place", cell=write(ROBOT + "cameras: {wrist: '1'}"))


def test_a_missing_extra_is_named(write, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install -e '.\[robot\]'"):
        UR3eEnv("lift", cell=write(ROBOT + "cameras: {wrist: '1'}"))


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (MEASURED, "check", "names no robot"),
        (ROBOT, "calibrate", "names no leader"),
        (ROBOT, "record --task lift --out d --episodes 0", "--episodes: '0' is not a whole"),
        (ROBOT + "leader: {port: p}", "record --task lfit --out d", "did you mean 'lift'"),
        (ROBOT, "emulate", "lacks `emulated: true`"),
    ],
    ids=["check", "calibrate", "episodes", "task", "emulate"],
)
def test_a_command_refuses_in_one_line(text, words, message, write, capsys):
    assert cli.main(["robot", *words.split(), write(text)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_the_emulators_stay_on_loopback(tmp_path, capsys):
    assert cli.main(["robot", "emulate", str(tmp_path / "new.yaml"), "--address", "ur3e"]) == 2
    assert "should be on loopback" in capsys.readouterr().err and not any(tmp_path.iterdir())


@needs_the_extra
def test_a_pipe_cannot_arm_a_real_robot(write, answers, capsys):
    assert cli.main(["robot", "check", write(ROBOT)]) == 2
    assert "only be armed from a terminal" in capsys.readouterr().err


def test_the_command_line_loads_no_driver_or_simulator():
    code = "import sys, planrl.cli; planrl.cli._parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"mujoco", "torch", "pyrealsense2", "rtde_control", "dynamixel_sdk"} & set(loaded)
