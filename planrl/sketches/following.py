"""Taking the hand along a way that has no timing. Lengths are in metres."""

from collections.abc import Generator

import numpy as np

from planrl.embodiment import CLOSED, OPEN, Embodiment
from planrl.navigation.stages import LEVER
from planrl.observations import Observation, gripper_opening, hand_pose
from planrl.poses import Pose
from planrl.sketches.lifting import Way, arc_lengths

GAIN = 0.5
"""The share of the hand's error that one step sets out to correct."""
_ARRIVED, _ROUNDED = 0.005, 0.02
"""How near the hand comes to where the fingers act, and to a corner."""
_CORNER = np.cos(np.radians(60))
_WOBBLE = 0.03
"""A bend shorter than this is the pen's, and no corner."""
_BEYOND = 0.06
"""A way that has not succeeded at its end goes on this far: a button may need a further push."""
_FINGERS = 12
"""The most steps that they are waited for."""

type Actions = Generator[np.ndarray, Observation]


def follow(way: Way, embodiment: Embodiment, observation: Observation) -> Actions:
    """Yield actions `[A]`, and be sent the observation after each."""
    return _Follower(embodiment, observation).along(way)


class _Follower:
    def __init__(self, embodiment: Embodiment, observation: Observation) -> None:
        assert embodiment.reach
        self._embodiment, self._reach = embodiment, embodiment.reach
        self._observation, self._start = observation, hand_pose(observation)
        self._gripper, self._speed = OPEN, 0.0

    def along(self, way: Way) -> Actions:
        way, first = _extended(way), 0
        states = np.column_stack([way.positions, LEVER * way.angles])
        acts = np.diff(way.closed, prepend=False)
        for index in range(1, len(states)):
            if way.stops[index] or index == len(states) - 1:
                yield from self._stretch(states[first : index + 1], _ARRIVED)
            elif acts[index] or _is_corner(way, index):
                yield from self._stretch(states[first : index + 1], _ROUNDED)
            else:
                continue
            first, self._gripper = index, CLOSED if way.closed[index] else OPEN
            if way.stops[index]:
                yield from self._fingers(states[index])

    def _stretch(self, states: np.ndarray, tolerance: float) -> Actions:
        """Chase a point along states `[K, 4]`. It waits for the hand, unless that is blocked."""
        lengths, lead, done, stalled = arc_lengths(states), self._reach / GAIN, 0.0, 0

        def state(length: float) -> np.ndarray:
            return np.array([np.interp(length, lengths, column) for column in states.T])

        while True:
            while done < lengths[-1] and self._miss(state(done)) < lead:
                done += self._reach / 4
            at_end = done >= lengths[-1]
            if at_end and (self._miss(states[-1]) < tolerance or stalled >= 3):
                return
            yield from self._step(state(done))
            stalled = stalled + 1 if self._speed < self._reach / 10 else 0
            done += self._reach / (2 if stalled > 1 else 8)

    def _fingers(self, state: np.ndarray) -> Actions:
        for count in range(_FINGERS):
            before = gripper_opening(self._observation).item()
            yield from self._step(state)
            if count > 1 and abs(gripper_opening(self._observation).item() - before) < 0.02:
                return

    def _step(self, state: np.ndarray) -> Actions:
        hand, target = hand_pose(self._observation), self._pose(state)
        move = GAIN * (target.position - hand.position) / self._reach
        turn = GAIN * hand.turn_to(target) / (self._embodiment.turn or 1)
        move, turn = (each / max(1, np.abs(each).max()) for each in (move, turn))
        self._observation = yield self._embodiment.action(move, turn, gripper=self._gripper)
        after = hand_pose(self._observation)
        self._speed = float(hand.distance_to(after) + LEVER * hand.angle_to(after))

    def _pose(self, state: np.ndarray) -> Pose:
        turned = Pose.at(turn=(0, 0, state[3] / LEVER))
        return Pose(state[:3], turned.rotation @ self._start.rotation)

    def _miss(self, state: np.ndarray) -> float:
        hand, target = hand_pose(self._observation), self._pose(state)
        return float(hand.distance_to(target) + LEVER * hand.angle_to(target))


def _extended(way: Way) -> Way:
    """Return it with one more point: straight on, or straight up after a grasp or a release."""
    onward = np.array([0, 0, 1]) if way.stops[-1] else _heading(way, -1, -2 * _WOBBLE)
    return Way(
        np.vstack([way.positions, way.positions[-1] + _BEYOND * onward]),
        np.append(way.angles, way.angles[-1]),
        np.append(way.closed, way.closed[-1]),
        np.append(way.stops, False),
    )


def _heading(way: Way, index: int, span: float) -> np.ndarray:
    """Return the way's direction `[3]` over a length after a point, or if negative before it."""
    lengths = way.lengths
    near = [np.interp(lengths[index] + span, lengths, each) for each in way.positions.T]
    step = np.sign(span) * (near - way.positions[index])
    return step / (np.linalg.norm(step) + 1e-9)


def _is_corner(way: Way, index: int) -> bool:
    return bool(_heading(way, index, -_WOBBLE) @ _heading(way, index, _WOBBLE) < _CORNER)
