"""The two ends of an unpaced session, each a process: `arm CELL OUT` and `client CELL STEPS`.

The environment, the clamp, ur-rtde and the emulated controller are the real ones. The sleeps
between ticks are left out, and with them the physics, which could not keep up: this arm is wherever
it was last sent.
"""

import asyncio
import os
import sys
import time
from functools import partial
from itertools import islice
from types import SimpleNamespace

import numpy as np

from hardware.rehearsal import wild_actions
from planrl.envs.ur3e.env import UR3eEnv
from planrl.hardware import devices
from planrl.hardware.cell import read_cell
from planrl.hardware.drivers.motion import Motion
from planrl.hardware.drivers.rtde import Controller
from planrl.hardware.emulators.controller import EmulatedController
from planrl.hardware.emulators.robot_ports import PORTS, RtdeSession
from planrl.hardware.emulators.world import World
from planrl.hardware.rig import Reading
from planrl.hardware.safety import TICK, TICKS, Envelope


async def serve(cell, out):
    still = SimpleNamespace(qvel=np.zeros(6))
    world = World(SimpleNamespace(joints=cell.joints(cell.home), force=np.zeros(3), data=still))
    controller, sessions, loop = EmulatedController(world), set(), asyncio.get_running_loop()
    controller.received = []

    def stream(seconds):
        controller.advance(seconds)
        world.twin.joints = world.target
        for session in list(sessions):
            session.tick()

    class Prompt(RtdeSession):
        def data_received(self, data):
            super().data_received(data)
            stream(1e-6)

    for port, kind in PORTS.items():
        maker = partial(Prompt if kind is RtdeSession else kind, controller, sessions)
        await loop.create_server(maker, cell.robot, port)
    print("serving", flush=True)
    told_to_end = loop.run_in_executor(None, sys.stdin.readline)
    while not told_to_end.done():
        await asyncio.sleep(TICK)
        stream(TICK)
    np.save(out, controller.received)


class HurriedRig:
    def __init__(self, cell, cameras, size, abilities):
        self.controller, self.envelope = Controller(cell), Envelope(cell)
        self.commanded = self.controller.joints
        self.motion, self.timing = Motion(cell, self.controller), {}

    def read(self):
        return Reading(self.controller.joints, 1.0, self.controller.force, {})

    def move(self, path):
        self.motion.follow(path)
        while self.motion.moving:
            self.motion.tick()
            time.sleep(TICK)
        self.commanded = self.motion.commanded

    def arrange(self, layout):
        pass

    def step(self, joints, opening):
        self.motion.aim(joints)
        for _ in range(TICKS):
            self.motion.tick()
        self.commanded = self.motion.commanded
        # Or the bound on the lead would hold the arm back, and hide the other limits.
        while np.abs(self.controller.joints - self.commanded).max() > 0.1:
            time.sleep(1e-4)
            self.controller.sense()
        return self.read()


def drive(path, steps):
    devices.DeviceRig = HurriedRig
    env = UR3eEnv("lift", cell=path)
    env.reset(seed=0)
    for action in islice(wild_actions(np.random.default_rng(0)), steps):
        env.step(action)
    env.rig.controller.stop(servoing=True)
    os._exit(0)


if __name__ == "__main__":
    role, path, last = sys.argv[1:]
    asyncio.run(serve(read_cell(path), last)) if role == "arm" else drive(path, int(last))
