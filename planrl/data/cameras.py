"""Calibrating a camera from nothing but the hand's own motion.

Lengths are in metres, in the robot's base frame. Pixels are (right, down), from -1 to 1.
"""

from typing import NamedTuple

import numpy as np
import scipy  # Its parts load on first use, so a loaded policy does not wait for them.

from planrl.errors import InputError

SAME_POSE = 0.002
LEAST_PLACES = 5
"""The frames from one pose whose median shows the scene without the object."""
LEAST_SIGHTINGS = 12
MAX_ERROR = 0.06
"""The median miss, in pixels, above which a fit is refused: 3% of the frame."""


class Camera(NamedTuple):
    """Where points of the table's plane appear, for a hand that never turns.

    Attributes:
        matrix: `[3, 4]`, from (x, y, z, 1) to homogeneous pixels.
        on_hand: Whether it moves with the hand. If so, (x, y, z) is measured from the hand.
    """

    matrix: np.ndarray
    on_hand: bool

    def project(self, places: np.ndarray, hand: np.ndarray) -> np.ndarray:
        """Return the pixels `[..., 2]` of places `[..., 2]`, with the hand at `[..., 3]`."""
        seen = _inputs(places, hand, self.on_hand) @ self.matrix.T
        return seen[..., :2] / seen[..., 2:]

    def locate(self, pixels: np.ndarray, hand: np.ndarray) -> np.ndarray:
        """Return the places `[N, 2]` that appear at pixels `[N, 2]`, with the hand at `[3]`."""
        origin = self.matrix @ _inputs(np.zeros(2), hand, self.on_hand)
        homography = np.column_stack([self.matrix[:, :2], origin])
        places = np.column_stack([pixels, np.ones(len(pixels))]) @ np.linalg.pinv(homography).T
        return places[:, :2] / places[:, 2:]


def calibrate(name: str, frames: np.ndarray, places: np.ndarray, hands: np.ndarray) -> Camera:
    """Fit a camera to frames `[N, H, W, 3]` of an object at known places `[N, 2]`.

    Among frames taken with the hand `[N, 3]` at rest in one pose, only the object differs.
    """
    pixels = np.full((len(frames), 2), np.nan)
    poses = (
        scipy.cluster.hierarchy.fclusterdata(hands, SAME_POSE, "distance", method="complete")
        if len(hands) > 1
        else []
    )
    for pose in np.unique(poses):
        rows = np.flatnonzero(poses == pose)
        if len(np.unique(places[rows].round(2), axis=0)) >= LEAST_PLACES:
            pixels[rows] = _odd_spots(frames[rows])
    found = np.isfinite(pixels[:, 0])
    if found.sum() < LEAST_SIGHTINGS:
        raise InputError(
            f"the {name} camera saw the object {found.sum()} times from the survey's poses, and "
            f"needs {LEAST_SIGHTINGS}: aim it at the table, or survey for longer"
        )
    sightings = pixels[found], places[found], hands[found]
    error, camera = min((_fit(*sightings, kind) for kind in (False, True)), key=lambda fit: fit[0])
    if error > MAX_ERROR:
        raise InputError(
            f"no one position of the {name} camera explains the survey: keep the camera and "
            "everything else in its view still, and survey again"
        )
    return camera


def _odd_spots(frames: np.ndarray) -> np.ndarray:
    """Return the centre `[N, 2]` of what sets each frame apart; NaN if none is wholly in view."""
    # Dividing by the brightness undoes changes of lighting and exposure.
    images = (
        frames / np.median(frames.reshape(len(frames), -1), axis=1).clip(1)[:, None, None, None]
    )
    differences = np.linalg.norm(images - np.median(images, axis=0), axis=3)
    spots = np.full((len(frames), 2), np.nan)
    for spot, difference in zip(spots, differences, strict=True):
        blobs, count = scipy.ndimage.label(scipy.ndimage.binary_opening(difference > 0.3))
        if count:
            blob = blobs == np.bincount(blobs.ravel())[1:].argmax() + 1
            if blob.sum() == blob[1:-1, 1:-1].sum():
                spot[::-1] = 2 * np.add(scipy.ndimage.center_of_mass(blob), 0.5) / blob.shape - 1
    return spots


def _fit(
    pixels: np.ndarray, places: np.ndarray, hands: np.ndarray, on_hand: bool
) -> tuple[float, Camera]:
    """Return the median miss and the camera, from a fit that ignores a few wrong sightings."""
    inputs = _inputs(places, hands, on_hand)
    centring = np.diag([10.0, 10.0, 10.0, 1.0])
    centring[:3, 3] = -10 * inputs[:, :3].mean(axis=0)

    def camera(values: np.ndarray) -> Camera:
        return Camera(np.append(values, 1).reshape(3, 4) @ centring, on_hand)

    def misses(values: np.ndarray) -> np.ndarray:
        return camera(values).project(places, hands) - pixels

    affine = np.linalg.lstsq(inputs @ centring.T, pixels)[0].T
    values = np.append(affine, np.zeros(3))
    for loss in ("soft_l1", "cauchy"):
        values = scipy.optimize.least_squares(
            lambda x: misses(x).ravel(), values, loss=loss, f_scale=0.02
        ).x
    return float(np.median(np.linalg.norm(misses(values), axis=1))), camera(values)


def _inputs(places: np.ndarray, hand: np.ndarray, on_hand: bool) -> np.ndarray:
    origin = hand * on_hand
    offsets = places - origin[..., :2]
    height = np.broadcast_to(-origin[..., 2:], (*offsets.shape[:-1], 1))
    return np.concatenate([offsets, height, np.ones_like(height)], axis=-1)
