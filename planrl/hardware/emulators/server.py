"""All the emulators of a cell, in one event loop."""

import asyncio
import json
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from planrl.errors import InputError, unknown
from planrl.hardware.calibration import LeaderPose
from planrl.hardware.cell import Cell
from planrl.hardware.drivers.gripper import PORT as GRIPPER_PORT
from planrl.hardware.drivers.services import DASHBOARD, REAL_TIME, RTDE
from planrl.hardware.emulators import remote, robot_ports
from planrl.hardware.emulators.controller import EmulatedController
from planrl.hardware.emulators.gello import EmulatedGello
from planrl.hardware.emulators.gripper import EmulatedGripper, GripperSession
from planrl.hardware.emulators.person import Person, Script
from planrl.hardware.emulators.sessions import Session
from planrl.hardware.emulators.troubles import CLEAR, TROUBLES
from planrl.hardware.emulators.world import World
from planrl.hardware.rig import Layout
from planrl.hardware.safety import TICK
from planrl.hardware.twin import Twin
from planrl.rendering import Renderer

FRAME_RATE = 15
"""Half of a real camera's, to spare the processor."""
_LONGEST_TICK = 0.05
"""When this process stalls, the world stalls with it, and the watchdog blames nobody."""
_LATE_STAMPS = 3.0
_SHUT_BY = {
    RTDE: {"rtde-off"},
    DASHBOARD: {"dashboard-off", "polyscope-10.7", "polyscope-10.10"},
    REAL_TIME: {"real-time-off"},
    GRIPPER_PORT: {"gripper-port-shut"},
}
"""The troubles under which a port takes no connections."""


class Emulators:
    """The devices that an emulated `cell` names, in real time.

    Args:
        with_block: Whether the scene is `pick-and-place`'s, or `lift`'s.
        script: What the person at the leader does when given control.
    """

    def __init__(self, cell: Cell, with_block: bool, script: Script) -> None:
        self.cell = cell
        self.world = World(Twin(cell, cell.cameras, remote.FRAME_SIZE, with_block))
        self.controller = EmulatedController(self.world)
        self.person = Person(cell, self.world, script)
        self.gello = EmulatedGello(self.world, self.person.pose)
        self.sessions: set[Session] = set()
        self._in_a_move: str | None = None
        self._servers: dict[int, asyncio.Server] = {}
        world, sessions = self.world, self.sessions
        self._makers: dict[int, Callable[[], Session]] = {
            GRIPPER_PORT: partial(GripperSession, EmulatedGripper(world), world, sessions),
            remote.REQUEST_PORT: partial(_RequestSession, self),
            remote.FRAME_PORT: partial(_FrameSession, self),
        }
        for port, kind in robot_ports.PORTS.items():
            self._makers[port] = partial(kind, self.controller, sessions)

    async def listen(self) -> None:
        """Bind every port, on the cell's address alone."""
        await self._bind()
        asyncio.get_running_loop().add_reader(self.gello.descriptor, self.gello.serve)

    async def run(self) -> None:
        """Let time pass, until cancelled."""
        last = time.monotonic()
        while True:
            await asyncio.sleep(last + TICK - time.monotonic())
            now = time.monotonic()
            for part in (self.controller, self.person, self.world):
                part.advance(min(now - last, _LONGEST_TICK))
            last = now
            if self._in_a_move is not None and self.controller.moving:
                self.inject(self._in_a_move)
                self._in_a_move = None
            await self._bind()
            for session in list(self.sessions):
                if session.on_robot and "dropped-link" in self.world.troubles:
                    session.transport.close()
                else:
                    session.tick()

    def inject(self, trouble: str) -> None:
        if trouble == CLEAR:
            self.world.troubles.clear()
            self._in_a_move = None
        elif trouble in TROUBLES:
            self.world.troubles.add(trouble)
        else:
            raise unknown("trouble", trouble, [*TROUBLES, CLEAR])

    def handle(self, message: dict[str, Any]) -> dict[str, Any]:
        """Carry out one of `remote.request`'s messages, and return the status."""
        world, controller = self.world, self.controller
        match message:
            case {"inject": trouble}:
                self.inject(trouble)
            case {"inject_in_a_move": trouble}:
                self._in_a_move = trouble
            case {"set_out": layout}:
                self.person.set_out(Layout(*layout))
            case {"hold": [joints, trigger]}:
                self.person.hold(LeaderPose(np.array(joints), trigger))
            case {"demonstrate": True}:
                self.person.demonstrate()
            case {"demonstrate": False}:
                self.person.hold(None)
            case {"freedrive": joints}:
                world.twin.move(np.array([joints]))
                world.target = world.twin.joints
            case {"received": True}:
                received = list(controller.received)
                controller.received.clear()
                return {"received": received}
        return {
            "playing": controller.playing,
            "ended_by": controller.ended_by,
            "braked": controller.braked,
            "joints": world.twin.joints.tolist(),
            "hand": controller.position(world.twin.joints).tolist(),
            "ports": list(self._servers),
            "object": world.twin.object_position.tolist(),
            "robot_connections": sum(session.on_robot for session in self.sessions),
        }

    async def _bind(self) -> None:
        """Open and shut ports, as the troubles have it."""
        loop = asyncio.get_running_loop()
        for port, maker in self._makers.items():
            shut = not self.world.troubles.isdisjoint(_SHUT_BY.get(port, ()))
            if shut and port in self._servers:
                self._servers.pop(port).close()
            elif not shut and port not in self._servers:
                try:
                    self._servers[port] = await loop.create_server(maker, self.cell.robot, port)
                except OSError as error:
                    raise InputError(
                        f"cannot serve at {self.cell.robot}:{port}, perhaps because emulators "
                        f"already do: {error.strerror}"
                    ) from None


class _RequestSession(Session):
    on_robot = False

    def __init__(self, emulators: Emulators) -> None:
        super().__init__(emulators.world, emulators.sessions)
        self._emulators = emulators

    def answer(self, line: str) -> None:
        self.send(json.dumps(self._emulators.handle(json.loads(line))).encode() + b"\n")


class _FrameSession(Session):
    """Takes a camera's serial number and perhaps the word `depth`, and streams its frames."""

    on_robot = False

    def __init__(self, emulators: Emulators) -> None:
        super().__init__(emulators.world, emulators.sessions)
        self._names = {serial: name for name, serial in emulators.cell.cameras.items()}
        self._camera: str | None = None
        self._with_depth: Renderer | None = None
        self._frame, self._count, self._depths, self._due = b"", 0, 0, 0.0

    def answer(self, line: str) -> None:
        serial, _, depth = line.partition(" ")
        self._camera = self._names.get(serial)
        if self._camera is not None and depth:
            height, width = remote.DEPTH_SHAPE
            self._with_depth = Renderer(self.world.twin.model, self._camera, width, height)

    def tick(self) -> None:
        now = time.monotonic()
        if self._camera is None or now < self._due or self.transport.get_write_buffer_size():
            return
        self._due = now + 1 / FRAME_RATE
        if "frozen-camera" not in (troubles := self.world.troubles):
            self._count += 1
            stamp = time.time() - _LATE_STAMPS * ("late-stamps" in troubles)
            self._depths += "frozen-depth" not in troubles
            marks = stamp, self._count, self._depths, "dim-light" in troubles
            self._frame = remote.FRAME_HEADER.pack(*marks) + self._pixels(self._camera)
        self.send(self._frame)

    def _pixels(self, camera: str) -> bytes:
        if self._with_depth is None:
            return self.world.twin.frame(camera).tobytes()
        colour, depth = self.world.twin.frame_with_depth(self._with_depth)
        return colour.tobytes() + np.rint(depth / remote.DEPTH_UNIT).astype(np.uint16).tobytes()
