"""Finding a task's stages in its demonstrations. Lengths are in metres."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from planrl.embodiment import OPEN, split_action
from planrl.errors import InputError
from planrl.navigation.handlings import SETTLING, Handling, Motion, common_handlings
from planrl.navigation.reshaping import raised, straight_up
from planrl.navigation.stages import BASE, Passage, Stage
from planrl.poses import Pose
from planrl.solids import Shapes

AGREEMENT = 0.005
"""References whose endings scatter by no more than this beyond the best one's are as good."""
SAME_MOVE = 0.012
"""If an object's moves scatter by more, another object that is as good is its reference."""
GOAL = 0.08
"""An object this near to every ending is as good too."""
GAP = 0.015
"""Between two shapes that are clear of each other."""
RISES = (0, 0.01, 0.02, 0.03, 0.04)
CLOSING = 10
"""Steps that fingers may take to follow a command."""


def find_stages(motions: Sequence[Motion], shapes: Shapes | None, clearance: float) -> list[Stage]:
    """Return the stages that most of the demonstrations go through.

    An object that is taken or pushed to something else gives two stages, with a carry between
    them. Any other gives one: a door, or a thing that is only lifted.

    Args:
        shapes: With them, a stage also begins where nothing is near to touching.
        clearance: How far from its contact a stage begins at the least, and ends.
    """
    pairs = zip(motions, common_handlings(motions), strict=True)
    cutters = [_Cutter(m, own, shapes, clearance) for m, own in pairs if own is not None]
    if 2 * len(cutters) < len(motions):
        raise InputError(
            f"the demonstrations disagree: only {len(cutters)} of {len(motions)} move the same "
            "objects in the same order"
        )
    count, starts = len(cutters[0].handlings), Pose.stack([each.objects[0] for each in motions])
    found = [stage for index in range(count) for stage in _work(cutters, index, starts)]
    *earlier, last = found or [_reaching(cutters)]
    return [*earlier, replace(last, last=True)]


def _work(cutters: Sequence["_Cutter"], index: int, starts: Pose) -> Iterator[Stage]:
    moved = cutters[0].handlings[index].object
    reference = _best_reference([cutter.endings(index) for cutter in cutters], moved)
    if reference != moved and not _belong_together(starts, moved, reference):
        yield Stage(moved, moved, "grasp", [cutter.grasp(index) for cutter in cutters])
        passages = [cutter.release(index, reference) for cutter in cutters]
        yield Stage(moved, reference, "release", passages)
    else:
        yield Stage(moved, moved, "move", [cutter.move(index) for cutter in cutters])


def _belong_together(starts: Pose, moved: int, reference: int) -> bool:
    """Whether two of the objects `[N, K]` always begin alike, as a door and its frame do."""
    if reference == BASE or len(starts) < 3:
        return False
    places = starts[:, moved].inverse().apply(starts.position[:, reference])
    return bool(np.linalg.norm(places - np.median(places, axis=0), axis=1).max() < 2 * AGREEMENT)


def _reaching(cutters: Sequence["_Cutter"]) -> Stage:
    """Where nothing moves, the task is to reach something, or to work a small part of it."""
    last = [(each.motion.objects[-1], each.motion.hands.position[-1]) for each in cutters]
    endings = [np.vstack([objects.inverse().apply(hand), hand]) for objects, hand in last]
    if (reference := _best_reference(endings, BASE)) == BASE:
        raise InputError("no object moves in the demonstrations, and their hand ends near none")
    for cutter in cutters:
        end = len(cutter.motion.actions)
        cutter.handlings = [Handling(cutter.first_touch(), end, reference, grasped=False)]
    return Stage(reference, reference, "move", [cutter.move(0) for cutter in cutters])


def _best_reference(endings: Sequence[np.ndarray], own: int) -> int:
    """Return the frame in which the endings, `[K + 1, 3]` for each demonstration with the base
    last, agree best. Of those that agree as well, it is the nearest."""
    ends = np.array(endings)
    scatter = np.linalg.norm(ends - np.median(ends, axis=0), axis=-1).mean(axis=0)
    # Demonstrations stop where they succeed, which may be anywhere around a goal.
    goals = (np.linalg.norm(ends, axis=-1).max(axis=0) < GOAL) & (scatter < GOAL / 2)
    goals[own] = False
    good = np.flatnonzero(goals | (scatter <= 1.5 * scatter.min() + AGREEMENT))
    if own in good and scatter[own] > SAME_MOVE and (good[good != own] < len(scatter) - 1).any():
        good = good[good != own]  # A few pushes toward one goal are alike by chance.
    best = int(good[np.linalg.norm(ends[:, good], axis=-1).mean(axis=0).argmin()])
    return BASE if best == len(scatter) - 1 else best


class _Cutter:
    """Cuts one demonstration into passages, in order."""

    def __init__(
        self, motion: Motion, handlings: list[Handling], shapes: Shapes | None, clearance: float
    ) -> None:
        self.motion, self.handlings = motion, handlings
        self._shapes, self._clearance = shapes, clearance
        self._done = 0
        self._spheres: dict[int | None, tuple[np.ndarray, np.ndarray]] = {}

    def endings(self, index: int) -> np.ndarray:
        """Return where a handling leaves its object, `[K + 1, 3]`, in each object's frame and in
        the base frame. The object's own frame is the one that it had before."""
        start, end, moved, _ = self.handlings[index]
        objects = self.motion.objects
        place = objects.position[self._rest(index), moved]
        ends = np.vstack([objects[end].inverse().apply(place), place])
        ends[moved] = objects[start, moved].inverse().apply(place)
        return ends

    def first_touch(self) -> int:
        """Return the first frame in which the hand is not clear of every object, or the last."""
        frames = range(len(self.motion.actions))
        goals = range(0 if self._shapes is None else len(self._shapes.objects))
        touches = (f for f in frames if not all(self._clear(f, None, goal) for goal in goals))
        return next(touches, len(frames))

    def grasp(self, index: int) -> Passage:
        start, end, moved, _ = self.handlings[index]
        lifted = self._leaves(self.motion.objects[:, moved], start, end)
        frame = self._frame(start, moved)
        return straight_up(self._cut(index, self._approach(start, moved), start, lifted, frame))

    def move(self, index: int) -> Passage:
        start, end, moved, _ = self.handlings[index]
        contact = self._takes_hold(start)
        away = self._leaves(self.motion.hands, end, self._next(index))
        begin = self._approach(contact, moved)
        return self._cut(index, begin, contact, away, self._frame(contact, moved))

    def release(self, index: int, reference: int) -> Passage:
        _, end, moved, _ = self.handlings[index]
        begin = self._last_clear(moved, end, reference)
        away = self._leaves(self.motion.hands, end, self._next(index))
        passage = self._cut(index, begin, end, away, self._frame(begin, reference))
        return raised(passage, self._headroom(index, begin))

    def _headroom(self, index: int, frame: int) -> float:
        """Return how much higher a lifted object would have to be to clear the other objects. A
        demonstration may skim over them, as no replay could without catching on one."""
        start, _, moved, _ = self.handlings[index]
        heights = self.motion.objects.position[[start, frame], moved, 2]
        others = set(range(self.motion.objects.position.shape[1])) - {moved}
        rises = RISES if heights[1] > heights[0] + self._clearance / 2 else ()
        return next((r for r in rises if all(self._clear(frame, moved, o, r) for o in others)), 0)

    def _takes_hold(self, start: int) -> int:
        """Return the step before `start` at which the hand stopped to close its fingers, or else
        `start`. A door moves only once its handle is down, which may be too thin to see."""
        closed = split_action(self.motion.actions[self._done : start + 1]).gripper > 0
        if closed.all() or not closed[-1]:
            return start
        closing = start + 1 - int(closed[::-1].argmin())
        hands = self.motion.hands[closing : closing + CLOSING // 2]
        return closing if hands[0].distance_to(hands).max() < GAP else start

    def _approach(self, contact: int, moved: int) -> int:
        begin = self._last_clear(None, contact, moved)
        # Navigation holds the first command, and would close fingers that were still closing.
        first = max(self._done, begin - CLOSING)
        closed = np.append(False, split_action(self.motion.actions).gripper > 0)
        changes = np.flatnonzero(np.diff(closed[first + (first > 0) : begin + 2]))
        return max(0, first + int(changes[-1]) - (first == 0)) if len(changes) else begin

    def _last_clear(self, held: int | None, contact: int, goal: int) -> int:
        """Return the last frame before `contact` in which the `held` object, or else the hand, is
        far enough from where it is then, and clear of the object `goal`."""
        path = self.motion.hands if held is None else self.motion.objects[:, held]
        far = path[contact].distance_to(path) >= self._clearance
        frames = (frame for frame in range(contact - 1, self._done - 1, -1) if far[frame])
        frames = (frame for frame in frames if self._clear(frame, held, goal))
        return next(frames, max(0, min(self._done, contact - 1)))

    def _clear(self, frame: int, held: int | None, goal: int, rise: float = 0) -> bool:
        if (shapes := self._shapes) is None:
            return True
        if held not in self._spheres:
            solid = shapes.hand if held is None else shapes.objects[held]
            self._spheres[held] = solid.spheres(0.01)
        centres, radii = self._spheres[held]
        near = shapes.scenery if goal == BASE else shapes.objects[goal]
        pose = self.motion.hands[frame] if held is None else self.motion.objects[frame, held]
        own = self._frame(frame, goal).inverse() @ Pose.at((0, 0, rise)) @ pose
        return bool(
            (near.distances(own.apply(centres)) - radii[:, None]).min(initial=np.inf) >= GAP
        )

    def _leaves(self, path: Pose, start: int, limit: int) -> int:
        """Return the first frame up to `limit` in which `path` is clear of its place at `start`."""
        far = path[start].distance_to(path[start:limit]) >= self._clearance
        return start + int(far.argmax()) if far.any() else limit

    def _next(self, index: int) -> int:
        later = self.handlings[index + 1 :]
        return later[0].start if later else len(self.motion.actions)

    def _rest(self, index: int) -> int:
        return min(self.handlings[index].end + SETTLING, self._next(index))

    def _frame(self, frame: int, index: int) -> Pose:
        return Pose.at() if index == BASE else self.motion.objects[frame, index]

    def _cut(self, index: int, begin: int, contact: int, end: int, reference: Pose) -> Passage:
        self._done, back = end, reference.inverse()
        path = back @ self.motion.objects[:, self.handlings[index].object]
        hands, frames = back @ self.motion.hands, np.arange(begin, end + 1)
        ending = path.position[self._rest(index)]
        actions, contact = self.motion.actions[begin:end], contact - begin
        if begin == 0 and end > 0 and split_action(actions[0]).gripper > 0:
            # The fingers begin open, and must stay so until the hand is at the waypoint.
            idle = np.zeros_like(actions[:1])
            split_action(idle).gripper[:] = OPEN
            frames, actions, contact = np.append(0, frames), np.vstack([idle, actions]), contact + 1
        return Passage(hands[frames], path[frames], actions, contact, reference, ending)
