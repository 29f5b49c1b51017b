"""From the columns that another format stores to an `Episode`."""

from collections.abc import Mapping

import numpy as np

from planrl.data.episode import Episode
from planrl.errors import InputError

REPEATED = "the final observation is not stored, so the last one is repeated"


def is_camera(column: np.ndarray) -> bool:
    return column.ndim == 4 and column.shape[-1] == 3 and column.dtype == np.uint8


def is_sparse(rewards: np.ndarray) -> bool:
    return bool(np.isin(rewards, (0, 1)).all())


def assemble(
    where: str,
    observations: Mapping[str, np.ndarray],
    actions: np.ndarray,
    rewards: np.ndarray | None,
    success: np.ndarray | None,
    notes: set[str],
) -> Episode:
    """Check one episode's columns against each other, and bring them into planrl's form.

    Flags such as `dones` are no use here: they are set on success and on time-outs alike.

    Args:
        where: Names the episode in an error.
        observations: `[T, ...]`, or `[T + 1, ...]` with the final one, for each key.
        actions: `[T, A]`.
        rewards: `[T]`, if the file has any.
        success: `[T]`, whether the task is done after each step, if the file says.
        notes: Receives what was converted or assumed.
    """
    steps = len(actions)
    if steps == 0:
        raise InputError(f"{where} has no steps")
    actions = np.asarray(actions, np.float32).reshape(steps, -1)
    complete = {}
    for key, column in observations.items():
        if len(column) not in (steps, steps + 1):
            raise InputError(f"{where} has {steps} actions, but {len(column)} rows of {key}")
        column = _as_frames(f"{key} in {where}", column, notes) if column.ndim == 4 else column
        if len(column) == steps:
            column = np.concatenate([column, column[-1:]])
            notes.add(REPEATED)
        complete[key] = column
    for name, given in (("rewards", rewards), ("success flags", success)):
        if given is not None and given.size != steps:
            raise InputError(f"{where} has {steps} actions, but {given.size} {name}")
    rewards = _rewards(steps, rewards, success, notes).astype(np.float32).reshape(steps)
    return Episode(complete, actions, rewards, is_sparse(rewards) and bool(rewards.any()))


def _rewards(
    steps: int, rewards: np.ndarray | None, success: np.ndarray | None, notes: set[str]
) -> np.ndarray:
    if success is not None:
        if rewards is not None and not np.array_equal(rewards.ravel(), success.ravel()):
            notes.add("the rewards are replaced by the success flags")
        return success.astype(bool)
    if rewards is None:
        notes.add("no reward or success is stored, so every episode counts as a success at its end")
        return np.arange(steps) == steps - 1
    if np.isin(rewards, (-1, 0)).all() and rewards.any():
        notes.add("rewards of -1 and 0 are read as 0 and 1")
        return rewards + 1
    return rewards


def _as_frames(what: str, column: np.ndarray, notes: set[str]) -> np.ndarray:
    """Return colour frames as `[N, H, W, 3]` uint8. Anything else, such as depth, is kept."""
    channels = column.shape[1]
    if column.shape[3] > 4 and channels % 3 == 0 and channels < min(column.shape[2:]):
        if channels > 3:
            notes.add(f"frames are stored in stacks of {channels // 3}, and the latest is kept")
        column = column[:, -3:].transpose(0, 2, 3, 1)
    if column.shape[3] != 3 or column.dtype == np.uint8:
        return np.ascontiguousarray(column)
    low, high = column.min(), column.max()
    if not 0 <= low <= high <= 255:
        raise InputError(f"{what} runs from {low:g} to {high:g}, not from 0 to 255 or to 1")
    notes.add(f"frames are stored as {column.dtype}, and are read as bytes")
    if column.dtype.kind == "f":
        column = np.rint(column * (255 if high <= 1 else 1))
    return np.ascontiguousarray(column, np.uint8)
