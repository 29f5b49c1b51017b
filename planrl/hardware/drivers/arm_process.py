"""The process that owns the controller. `Arm` starts it, with a socket as its standard input.

It stops the arm and ends at the first fault, at Ctrl-C, and when its parent goes. If it is killed
itself, the controller's watchdog stops the arm, and the parent ends a script that is paused.
"""

import contextlib
import gc
import os
import signal
import socket
import time
from typing import Any, NoReturn

import numpy as np
import pydantic

from planrl.hardware.cell import Cell
from planrl.hardware.drivers.channel import Channel
from planrl.hardware.drivers.motion import Motion
from planrl.hardware.drivers.rtde import Controller
from planrl.hardware.drivers.services import stop_program
from planrl.hardware.faults import INTERRUPTED, Fault
from planrl.hardware.safety import TICK

CONNECTING, STOPPING = 30, 3
"""The seconds after which an alarm ends this process, since ur-rtde can block for ever."""


def main() -> NoReturn:
    channel, parent = Channel(socket.socket(fileno=0)), os.getppid()
    cell = controller = motion = None
    try:
        signal.alarm(CONNECTING)
        setup = channel.receive(CONNECTING) or {}
        cell = pydantic.TypeAdapter(Cell).validate_python(setup["cell"])
        controller = Controller(cell)
        motion = Motion(cell, controller, setup["turns"])
        signal.alarm(0)
        gc.freeze()  # A full collection would cost several ticks.
        _serve(channel, controller, motion, parent)
    except BaseException as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.alarm(STOPPING)
        with contextlib.suppress(OSError):
            channel.send(fault=_cause(error))
    finally:
        try:
            with contextlib.suppress(Exception):
                if controller is not None:
                    controller.stop(servoing=motion is not None and motion.servoing)
            if cell is not None:
                stop_program(str(cell.robot))
        finally:
            os._exit(0)  # ur-rtde's destructors take a second, and may reconnect.


def _serve(channel: Channel, controller: Controller, motion: Motion, parent: int) -> None:
    due = time.monotonic()
    # A fork of the parent would keep the socket open, so its closing is not enough.
    while os.getppid() == parent:
        motion.tick()
        # Lost time is never made up: targets in a burst would be a jump.
        due = max(due + TICK, time.monotonic() + TICK / 2)
        while (left := due - time.monotonic()) > 0 and (message := channel.receive(left)):
            _obey(message, channel, controller, motion)
    raise ConnectionResetError


def _obey(
    message: dict[str, Any], channel: Channel, controller: Controller, motion: Motion
) -> None:
    if "aim" in message:
        motion.aim(np.array(message["aim"]))
    elif "follow" in message:
        motion.follow(np.array(message["follow"]))
    elif "report" in message:
        channel.send(
            time=controller.sensed_at,
            joints=controller.joints,
            force=controller.force,
            commanded=motion.commanded,
            moving=motion.moving,
            miss=controller.miss,
        )
    else:
        raise Fault("the arm was closed")


def _cause(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return INTERRUPTED
    text = " ".join(str(error).split())
    if isinstance(error, Fault):
        return text
    if isinstance(error, RuntimeError):  # From ur-rtde, which has tried to reconnect by itself.
        return f"the link to the robot dropped ({text})"
    return f"the arm's process failed: {type(error).__name__}: {text}"


if __name__ == "__main__":
    main()
