"""The emulators, from the side of the process that drives the robot."""

import contextlib
import socket
import struct
import threading
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from planrl.hardware.drivers.camera import HEIGHT, RATE, WIDTH, realsense
from planrl.hardware.drivers.channel import Channel
from planrl.hardware.faults import Fault
from planrl.hardware.prompts import Operator
from planrl.hardware.rig import Layout

REQUEST_PORT, FRAME_PORT = 30100, 30101
FRAME_SIZE = 96
DEPTH_SHAPE, DEPTH_UNIT = (240, 320), 1e-4
"""The height and the width of a frame with depth, and the metres in one of its counts."""
FRAME_HEADER = struct.Struct(">dQQ?")
"""Before each frame: when it was taken, in seconds since 1970; the numbers of its colour and of its
depth; and whether the light is dim."""
_PATIENCE = 30.0
_DIM_FRAMES = 60
"""In dim light, auto-exposure priority makes one frame in the time of this many."""


def request(host: str, **message: Any) -> dict[str, Any]:
    """Send one request to the emulators, and return their status after it."""
    with contextlib.closing(Channel(_connect(host, REQUEST_PORT))) as channel:
        channel.send(**message)
        with contextlib.suppress(ConnectionError):
            if (reply := channel.receive(_PATIENCE)) is not None:
                return reply
    raise Fault(f"the emulators at {host} do not answer")


class RehearsingOperator(Operator):
    """Answers the prompts, while the emulators' scripted person does the work with the hands."""

    def __init__(self, host: str) -> None:
        self._host = host

    def arms(self, robot: str) -> bool:
        return self._types_the_word(f"The emulated robot at {robot}")  # A pipe may answer.

    def set_out(self, layout: Layout) -> None:
        super().set_out(layout)
        request(self._host, set_out=layout)

    def pose_leader(self, text: str, joints: np.ndarray, trigger: float) -> None:
        super().pose_leader(text, joints, trigger)
        request(self._host, hold=[joints, trigger])

    def hand_over(self, to_leader: bool) -> None:
        super().hand_over(to_leader)
        request(self._host, demonstrate=to_leader)


class _Stream(NamedTuple):
    sensor: Any
    profile: Any


class SoftwareCamera:
    """A RealSense software device that shows one of the twin's cameras.

    librealsense cannot see such a device from another process, so the frames are fetched here.

    Args:
        view: The angle that its frames span from top to bottom, in degrees, if it has depth. As on
            a real one, the depth stream has a wider lens than that, and has to be aligned.
    """

    def __init__(self, host: str, serial: str, view: float | None = None) -> None:
        self._rs = rs = realsense()
        self._has_depth = view is not None
        self._socket = _connect(host, FRAME_PORT)
        self._socket.settimeout(None)
        self._socket.sendall(f"{serial}{' depth' * self._has_depth}\n".encode())
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        focal = HEIGHT / 2 / np.tan(np.radians(view or 42) / 2)
        self._colour = self._stream("RGB Camera", rs.stream.color, rs.format.rgb8, 3, focal)
        on = rs.option_range(min=0, max=1, step=1, default=1)
        self._colour.sensor.add_option(rs.option.auto_exposure_priority, on)
        if self._has_depth:
            focal *= DEPTH_SHAPE[0] / HEIGHT
            self._depth = self._stream("Stereo Module", rs.stream.depth, rs.format.z16, 2, focal)
            self._depth.sensor.add_read_only_option(rs.option.depth_units, DEPTH_UNIT)
            same = rs.extrinsics()
            same.rotation, same.translation = np.eye(3).ravel().tolist(), [0, 0, 0]
            self._depth.profile.register_extrinsics_to(self._colour.profile, same)
            self.device.create_matcher(rs.matchers.default)
        self._thread = threading.Thread(target=self._feed, daemon=True)
        self._thread.start()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._socket.close()

    def _stream(self, name: str, kind: Any, form: Any, bytes_each: int, focal: float) -> _Stream:
        stream, lens = self._rs.video_stream(), self._rs.intrinsics()
        stream.width, stream.height = lens.width, lens.height = WIDTH, HEIGHT
        lens.fx, lens.fy, lens.ppx, lens.ppy = focal, focal, (WIDTH - 1) / 2, (HEIGHT - 1) / 2
        stream.type, stream.fmt, stream.bpp = kind, form, bytes_each
        stream.fps, stream.index, stream.uid, stream.intrinsics = RATE, 0, int(kind), lens
        sensor = self.device.add_sensor(name)
        return _Stream(sensor, sensor.add_video_stream(stream, True).as_video_stream_profile())

    def _feed(self) -> None:
        height, width = DEPTH_SHAPE if self._has_depth else (FRAME_SIZE, FRAME_SIZE)
        end = FRAME_HEADER.size + 3 * height * width
        size = end + 2 * height * width * self._has_depth
        with contextlib.suppress(OSError), self._socket.makefile("rb") as stream:
            while len(data := stream.read(size)) == size:
                taken, number, depth_number, dim = FRAME_HEADER.unpack_from(data)
                priority = self._colour.sensor.get_option(self._rs.option.auto_exposure_priority)
                if dim and priority and number % _DIM_FRAMES:
                    continue
                if self._has_depth:
                    counts = np.frombuffer(data[end:], np.uint16).reshape(height, width)
                    margins = [[(HEIGHT - height) // 2] * 2, [(WIDTH - width) // 2] * 2]
                    self._push(self._depth, np.pad(counts, margins), taken, depth_number)
                small = Image.frombytes("RGB", (width, height), data[FRAME_HEADER.size : end])
                pixels = np.array(small.resize((WIDTH, HEIGHT), Image.Resampling.NEAREST))
                self._push(self._colour, pixels, taken, number)

    def _push(self, stream: _Stream, pixels: np.ndarray, taken: float, number: int) -> None:
        frame = self._rs.software_video_frame()
        frame.frame_number, frame.depth_units = number, DEPTH_UNIT
        frame.timestamp, frame.domain = 1000 * taken, self._rs.timestamp_domain.system_time
        frame.pixels, frame.profile = pixels, stream.profile
        frame.stride, frame.bpp = pixels.strides[:2]
        stream.sensor.on_video_frame(frame)


def _connect(host: str, port: int) -> socket.socket:
    try:
        return socket.create_connection((host, port), timeout=_PATIENCE)
    except OSError:
        raise Fault(
            f"no emulators at {host}: run `planrl robot emulate` on the cell file"
        ) from None
