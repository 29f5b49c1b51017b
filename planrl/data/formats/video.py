"""One episode's frames out of a video that may hold many."""

from pathlib import Path

import av
import numpy as np

from planrl.data.formats.dataset import check_size
from planrl.data.formats.files import check_file, reading
from planrl.errors import InputError


def read_frames(path: Path, times: np.ndarray, fps: float) -> np.ndarray:
    """Return the frames `[N, H, W, 3]` uint8 that an MP4 file shows at `times` `[N]`, in seconds.

    A neighbouring frame may belong to another episode, so a missing one is an error.
    """
    check_file(path)
    tolerance = 0.4 / fps
    # With the format named, a playlist in disguise cannot send FFmpeg to other files or hosts.
    with reading(path), path.open("rb") as file, av.open(file, "r", format="mp4") as container:
        stream = container.streams.video[0]
        height, width = stream.codec_context.height, stream.codec_context.width
        check_size(f"an episode in {path}", len(times), len(times) * height * width * 3)
        frames, found = np.empty((len(times), height, width, 3), np.uint8), 0
        container.seek(int(max(times[0] - tolerance, 0) / (stream.time_base or 1)), stream=stream)
        for frame in container.decode(stream):
            if frame.time > times[found] + tolerance:
                break
            if frame.time >= times[found] - tolerance:
                frames[found] = frame.to_ndarray(format="rgb24")
                if (found := found + 1) == len(times):
                    return frames
    raise InputError(f"{path} has no frame at {times[found]:.3f} s: it is cut short or out of step")
