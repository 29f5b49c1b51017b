"""A RealSense's colour stream, and its depth."""

import contextlib
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from planrl.errors import InputError
from planrl.hardware.drivers.poller import Poller, Sample
from planrl.hardware.faults import Fault

WIDTH, HEIGHT, RATE = 640, 480, 30
WARM_UP = 1.0
"""The seconds that the exposure takes to settle."""
_STARTING = 10.0


def realsense() -> Any:
    """Return the module `pyrealsense2`."""
    try:
        import pyrealsense2
    except ImportError as error:
        raise InputError(
            f"pyrealsense2 cannot be loaded ({error}): on Debian or Ubuntu, run "
            "`sudo apt-get install libusb-1.0-0 libudev1`"
        ) from None
    return pyrealsense2


def resized(picture: np.ndarray, size: int) -> np.ndarray:
    """Return the whole of a picture, squeezed to `[size, size, 3]` uint8."""
    return np.array(Image.fromarray(picture).resize((size, size), Image.Resampling.BOX))


class Camera:
    """Streams from construction on, and keeps its newest picture.

    Args:
        silence: The seconds to wait for a picture.
        device: A software device to use, in place of those on USB.
        depth: Whether to stream depth too. A picture then needs a new frame of each.
    """

    def __init__(
        self, name: str, serial: str, silence: float, device: Any = None, depth: bool = False
    ) -> None:
        self._rs = rs = realsense()
        self._name, self._silence = f"the {name} camera", silence
        self._numbers = [-1] * (1 + depth)
        self._align = rs.align(rs.stream.color) if depth else None
        self._samplings: dict[tuple[float, ...], tuple[np.ndarray, np.ndarray]] = {}
        config = rs.config()
        config.enable_device(serial)
        config.enable_stream(rs.stream.color, WIDTH, HEIGHT, rs.format.rgb8, RATE)
        if depth:
            config.enable_stream(rs.stream.depth, WIDTH, HEIGHT, rs.format.z16, RATE)
        try:
            context = rs.context()
            # Starting a camera that is not there would block for 15 s.
            present = list(context.query_devices()) if device is None else [device]
            serials = [each.get_info(rs.camera_info.serial_number) for each in present]
            if serial not in serials:
                raise RuntimeError(f"it is not plugged in (found: {', '.join(serials) or 'none'})")
            for sensor in present[serials.index(serial)].query_sensors():
                # With this on, a dim scene lowers the frame rate to lengthen the exposure.
                if sensor.supports(rs.option.auto_exposure_priority):
                    sensor.set_option(rs.option.auto_exposure_priority, 0)
            self._pipeline = rs.pipeline(context)
            if device is not None:
                self._pipeline.set_device(device)
            colour = self._pipeline.start(config).get_stream(rs.stream.color)
            self._lens = colour.as_video_stream_profile().get_intrinsics()
        except RuntimeError as error:
            raise Fault(f"{self._name} {serial} cannot start: {error}") from None
        self._started = time.monotonic()
        self._poller = Poller(self._name, self._receive, pause=0)

    def warm_up(self) -> None:
        """Wait until pictures come, and are well exposed."""
        self._poller.newest(self._started + WARM_UP, _STARTING, f"{self._name} sends no pictures")

    def picture(self, after: float) -> Sample[np.ndarray]:
        """Return `[480, 640, 3]` uint8 RGB that arrived later than `after`, by `time.monotonic`."""
        arrived, (colour, _) = self._newest(after)
        return Sample(arrived, colour)

    def picture_with_depth(
        self, after: float, intrinsics: Sequence[float], size: int
    ) -> Sample[tuple[np.ndarray, np.ndarray]]:
        """Return such a picture as an ideal camera in the colour lens's place would have taken it.

        So the frames mean the same whichever lens took them, and have none of its distortion.

        Args:
            intrinsics: That camera's fx, fy, cx and cy, in pixels.

        Returns:
            `[size, size, 3]` uint8, and the depths of the same pixels, `[size, size]` float32 in
            metres. Both are 0 beyond the lens's view, and the depths where there are none.
        """
        assert self._align is not None
        arrived, (colour, frames) = self._newest(after)
        try:
            aligned = self._align.process(frames).get_depth_frame()
            counts, unit = np.asarray(aligned.get_data()), aligned.get_units()
        except RuntimeError as error:
            raise Fault(f"{self._name}'s depth cannot be aligned: {error}") from None
        if (key := (*intrinsics, size)) not in self._samplings:
            self._samplings[key] = self._sampling(intrinsics, size)
        # The nearest pixel, since a mean would put points in the air behind an edge.
        index, inside = self._samplings[key]
        depth = counts.ravel()[index] * inside * np.float32(unit)
        return Sample(arrived, (colour.reshape(-1, 3)[index] * inside[..., None], depth))

    @property
    def view(self) -> tuple[float, float]:
        """The angles that the colour lens spans, across and down, in degrees."""
        across, down = self._rs.rs2_fov(self._lens)
        return across, down

    def close(self) -> None:
        self._poller.close()
        with contextlib.suppress(RuntimeError):  # It has been unplugged.
            self._pipeline.stop()

    def _newest(self, after: float) -> Sample[tuple[np.ndarray, Any]]:
        after = max(after, time.monotonic() - self._silence)
        frozen = f"{self._name} is frozen: no new picture for {self._silence:g} s"
        return self._poller.newest(after, self._silence, frozen)

    def _sampling(self, intrinsics: Sequence[float], size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return, for each pixel of an ideal camera, the flat index of the lens's pixel that looks
        the same way, and whether there is one."""
        fx, fy, cx, cy = intrinsics
        rays = ([(u - cx) / fx, (v - cy) / fy, 1] for v in range(size) for u in range(size))
        spots = [self._rs.rs2_project_point_to_pixel(self._lens, ray) for ray in rays]
        columns, rows = np.rint(spots).astype(int).T.reshape(2, size, size)
        inside = (columns >= 0) & (columns < WIDTH) & (rows >= 0) & (rows < HEIGHT)
        return (rows * WIDTH + columns) * inside, inside

    def _receive(self) -> Sample[tuple[np.ndarray, Any]] | None:
        arrived, frames = self._pipeline.try_wait_for_frames(100)
        if not arrived:
            return None
        parts = [frames.get_color_frame(), frames.get_depth_frame()][: len(self._numbers)]
        numbers = [each.get_frame_number() for each in parts if each]
        if len(numbers) < len(parts) or np.equal(numbers, self._numbers).any():
            return None
        self._numbers = numbers
        # Dated by its arrival, since a healthy camera's own stamps can be a second off. The camera
        # stalls while many of its buffers are held, so only the newest are. They are aligned when
        # they are asked for, which is seldom.
        return Sample(time.monotonic(), (np.array(parts[0].get_data()), self._align and frames))
