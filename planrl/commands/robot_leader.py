"""`planrl robot calibrate` and `planrl robot record`, which both need the leader arm."""

import argparse
import time
from contextlib import closing

import numpy as np

from planrl.errors import InputError, unknown
from planrl.extras import require
from planrl.files import make_folder
from planrl.hardware import calibration, connections
from planrl.hardware.cell import Cell, Leader, read_cell
from planrl.hardware.drivers.gello import Gello


def calibrate(arguments: argparse.Namespace) -> None:
    cell, leader = _cell_with_leader(arguments.cell)
    require("dynamixel_sdk", "robot")
    operator = connections.operator_of(cell)
    degrees = ", ".join(f"{angle:.0f}°" for angle in np.degrees(calibration.POSE))
    requests = (
        f"Hold the leader at {degrees}: upper arm upright, forearm level, gripper down.\n"
        "Leave the trigger released",
        "Squeeze the trigger fully",
    )
    readings = []
    with closing(Gello(leader, cell.limits.silence)) as gello:
        for trigger, request in enumerate(requests):
            operator.pose_leader(request, calibration.POSE, trigger)
            readings.append(gello.angles(after=time.monotonic()))
    calibration.write_calibration(leader, calibration.calibrate(leader, *readings))
    print(f"wrote {leader.calibration}")


def record(arguments: argparse.Namespace) -> None:
    cell, _ = _cell_with_leader(arguments.cell)
    operator = connections.operator_of(cell)
    from planrl.config import merging
    from planrl.config.recipe import resolve_recipe
    from planrl.datasets.episode_files import append_episode
    from planrl.envs.ur3e.tasks import TASKS
    from planrl.envs.ur3e.teleoperation import teleoperate

    if arguments.task not in TASKS:
        raise unknown("task", arguments.task, TASKS)
    size = {} if arguments.size is None else {"size": arguments.size}
    own = {"task": arguments.task, "env": {"cell": arguments.cell, **size}}
    source, words = merging.split_words(arguments.words)
    typed = merging.stack([merging.read_overrides(words), own])
    recipe = resolve_recipe(source or merging.BASE, typed, without=merging.NODES.keys() - {"env"})
    if (recipe.nodes["env"] or {}).get("name") != "ur3e":
        raise InputError("the leader steers the UR3e, so env should be ur3e")
    with closing(recipe.build("env", task=recipe.task)) as env:
        folder, kept = make_folder(arguments.out), 0
        while kept < arguments.episodes:
            episode = teleoperate(env)
            if episode is None or not episode.terminated:
                operator.say(f"Not kept: {'given up' if episode is None else 'out of time'}.")
                continue
            path, kept = append_episode(folder, episode, {"task": arguments.task}), kept + 1
            print(f"{kept} of {arguments.episodes}: {len(episode)} steps in {path}", flush=True)


def _cell_with_leader(path: str) -> tuple[Cell, Leader]:
    cell = read_cell(path)
    if cell.robot is None or cell.leader is None:
        key = "robot: ADDRESS" if cell.robot is None else "leader: {port: PATH}"
        raise InputError(f"{path} names no {key.partition(':')[0]}: add `{key}` to it")
    return cell, cell.leader
