"""`planrl robot emulate`."""

import argparse
import asyncio
import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from planrl.embodiment import split_action
from planrl.envs.ur3e.env import REACH, TURN
from planrl.envs.ur3e.script import demonstrate
from planrl.envs.ur3e.tasks import TASKS
from planrl.errors import InputError, unknown
from planrl.files import creating, user_path
from planrl.hardware.cell import FORMAT, Cell, read_cell
from planrl.hardware.cell_checks import is_loopback
from planrl.hardware.emulators.server import Emulators
from planrl.hardware.rig import Layout

ADDRESS = "127.0.0.2"
"""Not 127.0.0.1, for which ur-rtde would skip its check of the pendant's mode."""


def emulate(arguments: argparse.Namespace) -> None:
    if arguments.task not in TASKS:
        raise unknown("task", arguments.task, TASKS)
    path = user_path(arguments.cell)
    if not path.exists():
        _write_cell(path, arguments.address or ADDRESS)
    cell = read_cell(path)
    if not cell.emulated:
        raise InputError(f"{path} lacks `emulated: true`: name a new file, and it will be written")
    if arguments.address not in (None, cell.robot):
        raise InputError(f"{path} exists and has the address {cell.robot}: leave --address out")
    emulators = Emulators(cell, TASKS[arguments.task].with_block, partial(_script, cell))
    asyncio.run(_serve(emulators, f"emulating {path} at {cell.robot}; Ctrl-C ends it"))


def _write_cell(path: Path, address: str) -> None:
    if not is_loopback(address):
        raise InputError(f"--address should be on loopback, such as {ADDRESS}, not {address!r}")
    twin = Cell()
    text = f"""# For `planrl robot emulate`, which reads it again each time it starts.
format: {FORMAT}
robot: {address}
emulated: true
cameras: {{wrist: "100000000001", environment: "100000000002"}}
leader: {{port: gello-{address}.tty}}
table: {twin.table}
workspace: {{low: {list(twin.workspace.low)}, high: {list(twin.workspace.high)}}}
home: {list(twin.home)}
limits: {{silence: 2}}  # The emulators share this computer with the learner.
"""
    with creating(path) as written:
        written.write_text(text, "utf-8")


def _script(cell: Cell, joints: Callable[[], np.ndarray], layout: Layout) -> Iterator[np.ndarray]:
    for action in demonstrate(cell, joints, layout, REACH, TURN if layout.any_angle else None):
        move, turn, gripper = split_action(action)
        yield np.hstack([REACH * move, TURN * turn.sum(), (gripper + 1) / 2])


async def _serve(emulators: Emulators, announcement: str) -> None:
    await emulators.listen()
    loop, running = asyncio.get_running_loop(), asyncio.ensure_future(emulators.run())
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(number, running.cancel)
    threading.Thread(target=_take_troubles, args=(emulators, loop), daemon=True).start()
    with _leader_port(emulators), contextlib.suppress(asyncio.CancelledError):
        print(announcement, flush=True)
        await running


def _take_troubles(emulators: Emulators, loop: asyncio.AbstractEventLoop) -> None:
    def inject(word: str) -> None:
        try:
            emulators.inject(word)
            print(f"in force: {', '.join(sorted(emulators.world.troubles)) or 'none'}", flush=True)
        except InputError as error:
            print(error, file=sys.stderr)

    # In a shell's background, reading the terminal would otherwise suspend the emulators.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with contextlib.suppress(OSError, RuntimeError):
        while typed := os.read(0, 4096):
            for word in typed.decode(errors="replace").split():
                loop.call_soon_threadsafe(inject, word)


@contextlib.contextmanager
def _leader_port(emulators: Emulators) -> Iterator[None]:
    """Link the cell's port to the pseudo-terminal, whose own name changes at every start."""
    if emulators.cell.leader is None:
        yield
        return
    link = Path(emulators.cell.leader.port)
    try:
        if link.is_symlink() and link.readlink().parent == Path(emulators.gello.port).parent:
            link.unlink()  # Left by emulators that were killed.
        link.symlink_to(emulators.gello.port)
    except OSError as error:
        raise InputError(f"cannot put the leader's port at {link}: {error.strerror}") from None
    try:
        yield
    finally:
        link.unlink(missing_ok=True)
