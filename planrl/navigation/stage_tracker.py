"""Which stage an episode is in, and where the demonstrations went from there."""

from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from planrl.abilities import Needs
from planrl.arguments import NonNegativeInt, Positive
from planrl.embodiment import Embodiment
from planrl.navigation import stages
from planrl.navigation.attempts import Attempt, Pacing, choose
from planrl.navigation.handlings import Motion
from planrl.navigation.segmenting import GAP, find_stages
from planrl.navigation.stages import BASE, LEVER, Stage
from planrl.observations import Observation, hand_pose, seen_shapes
from planrl.poses import Pose
from planrl.solids import Shapes, Solid

HOLDS = 0.03
"""In metres. A hand this near to one of the demonstrations' grips may hold the object."""
PLACED = 0.03
"""An object this near to one of their endings is in its place."""
ASTRAY = 0.05
"""A hand this far from its passage has lost it."""
MISPLACED = 0.02
"""A hand this far from the passage's contact would grasp or release in vain."""
LINGERING = 10
"""Steps to wait for a success, or for an object to settle."""
STALLED, UNREACHED = 0.005, 120
"""A waypoint is out of reach if the hand moves less than this in those steps, or takes so many."""


class StageTracker:
    """Finds a task's stages in its demonstrations, and follows each episode through them.

    A stage ends when its work is seen to be done. If an object is dropped, or leaves its place, the
    episode returns to the stage that grasps it. A stage that fails begins again, from another
    demonstration. This only observes: the navigator and the policy do the moving.

    It reads `"objects"`, `[K, 7]` poses, and adds these to each observation, in the base frame:

    - `stage` `[4]`: the stage's index, its object's and its reference's; and 1 in a carry.
    - `attempt` `[3]`: a count that rises whenever a stage begins; 1 once the hand has come to the
      waypoint; and the share of the passage that is done.
    - `waypoint`, `target` `[7]`: the hand's pose at the passage's start, and at its present step.
    - `shown_action` `[A]`: what the demonstration did from there.

    Args:
        clearance: How far from its contact a stage begins at the least, and ends, in metres.
        tolerance: How near to `target` the hand must be for the passage to go on, in metres. A
            radian counts as 10 cm.
        patience: The steps after which it goes on all the same.
    """

    needs = Needs(observed=("objects",))

    def __init__(
        self,
        embodiment: Embodiment,
        *,
        clearance: Positive = 0.05,
        tolerance: Positive = 0.005,
        patience: NonNegativeInt = 4,
    ) -> None:
        self._embodiment, self._clearance = embodiment, clearance
        self._pacing = Pacing(tolerance, patience)
        self.stages: list[Stage] = []
        self._shapes: Shapes | None = None
        self.annotation_shapes: dict[str, tuple[int, ...]] = {
            "stage": (4,),
            "attempt": (3,),
            "waypoint": (7,),
            "target": (7,),
            "shown_action": (embodiment.action_size,),
        }
        self.reset()

    def fit(self, motions: Sequence[Motion], shapes: Shapes | None = None) -> None:
        self.stages = find_stages(motions, shapes, self._clearance)
        self._shapes = shapes

    def describe(self, names: Sequence[str] = ()) -> list[str]:
        """Return a few words for each stage, such as `release nut at peg`. By default the objects
        have the environment's names."""
        return [stage.describe(names or self._embodiment.objects) for stage in self.stages]

    def arrays(self) -> dict[str, np.ndarray]:
        """Return what `fit` has found, for `load_arrays`."""
        return stages.to_arrays(self.stages) | (self._shapes.arrays() if self._shapes else {})

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        self.stages = stages.from_arrays(arrays)
        self._shapes = Shapes.from_arrays(arrays)

    def reset(self) -> None:
        self._attempt: Attempt | None = None
        self._index = self._count = 0
        self._tried: defaultdict[int, list[Attempt]] = defaultdict(list)
        self._trail: deque[Pose] = deque(maxlen=LINGERING)

    def annotate(self, observation: Observation) -> Observation:
        self._hand, self._objects = hand_pose(observation), Pose.from_vector(observation["objects"])
        attempt = self._attempt
        index = 0 if attempt is None else self._next_stage(attempt)
        if attempt is None or index is not None:
            attempt = self._begin(index or 0, observation)
        stage = self.stages[self._index]
        attempt.advance(*self._poses(stage))
        done = min(1.0, attempt.step / len(attempt.passage))
        numbers = {
            "stage": [self._index, stage.object, stage.reference, stage.carries],
            "attempt": [self._count, attempt.begun, done],
            "waypoint": attempt.waypoint.as_vector(),
            "target": attempt.target.as_vector(),
            "shown_action": attempt.action,
        }
        return {**observation, **{key: np.array(each, np.float32) for key, each in numbers.items()}}

    def _begin(self, index: int, observation: Observation) -> Attempt:
        stage, turns = self.stages[index], self._embodiment.turn is not None
        self._index, self._count, self._loose = index, self._count + 1, 0
        self._rest = self._hand if stage.carries else self._objects[stage.object]
        ahead = self.stages[index : index + 1 + (stage.ends_with == "grasp")]
        poses = list(map(self._poses, ahead))
        blockers = self._intrusion(stage), self._obstruction(stage, observation)
        self._attempt = choose(
            ahead, poses, self._tried[index], self._pacing, *blockers, turns=turns
        )
        self._tried[index].append(self._attempt)
        self._trail.clear()
        return self._attempt

    def _intrusion(self, stage: Stage) -> Callable[[Pose], float]:
        """Return how deep a hand would be in the objects that the stage is not about."""
        if self._shapes is None:
            return lambda _: 0.0
        shapes = enumerate(self._shapes.objects)
        involved = stage.object, stage.reference
        others = Solid.join([s.placed(self._objects[i]) for i, s in shapes if i not in involved])
        return _overlap(self._shapes.hand, others)

    def _obstruction(self, stage: Stage, observation: Observation) -> Callable[[Pose], float]:
        """Return how deep a hand, with what it carries, would be in the things that are new."""
        if self._shapes is None or (seen := seen_shapes(observation)) is None:
            return lambda _: 0.0
        known = self._shapes.scenery.distances(seen.scenery.poses.position) <= 0
        if not len((new := seen.scenery[~known.any(axis=1)]).poses):
            return lambda _: 0.0
        grip = self._hand.inverse() @ self._objects[stage.object]
        held = [self._shapes.objects[stage.object].placed(grip)] * stage.carries
        return _overlap(Solid.join([self._shapes.hand, *held]), new)

    def _lifted_clear(self, stage: Stage) -> bool:
        if self._shapes is None:
            return True
        placed = [each.placed(self._objects[i]) for i, each in enumerate(self._shapes.objects)]
        centres, radii = placed.pop(stage.object).spheres()
        return bool((Solid.join(placed).distances(centres) - radii[:, None]).min(initial=1) > GAP)

    def _next_stage(self, attempt: Attempt) -> int | None:
        """Return the index of the stage to begin now, or None to go on with this attempt."""
        index, stage = self._index, self.stages[self._index]
        follows, holds = index + 1 < len(self.stages), self._holds(stage)
        over = attempt.overrun >= LINGERING
        if stage.carries:
            self._loose = 0 if holds else self._loose + 1
            released = attempt.step > attempt.passage.contact
            self._rest = self._hand if holds and not released else self._rest
            away = attempt.overrun >= 0 or self._hand.distance_to(self._rest) > self._clearance
            if follows and away and self._placed(stage) and (released or not holds):
                return index + 1
            if over or self._loose > (2 * LINGERING if released else 2):
                return index - 1
        else:
            if (undone := self._undone()) is not None and not holds:
                return undone
            pushed = stage.ends_with == "move" and attempt.step >= attempt.passage.contact
            if attempt.left_behind(self._poses(stage)[2]) and not (holds or pushed):
                self._tried[index].pop()  # It is not the passage that has failed.
                return index
            held = self._objects[stage.object]
            if stage.ends_with == "grasp":
                self._rest = self._rest if holds else held
                enough = self._clearance / (1 if attempt.overrun < 0 else 2)
                taken = holds and held.distance_to(self._rest) > enough
                if taken and (attempt.overrun >= 0 or self._lifted_clear(stage)):
                    return index + 1
                over |= attempt.overrun >= 0 and not holds
            elif follows and attempt.overrun >= 0 and self._placed(stage):
                return index + 1
        return index if over or self._fails(attempt) else None

    def _fails(self, attempt: Attempt) -> bool:
        if not attempt.begun:
            self._trail.append(hand := self._hand)
            moved = hand.distance_to(self._trail[0]) + LEVER * hand.angle_to(self._trail[0])
            stalled = len(self._trail) == LINGERING and moved < STALLED
            return bool(stalled or attempt.waited > UNREACHED)
        at_contact = attempt.step == attempt.passage.contact
        miss = self._hand.distance_to(attempt.target)
        gives_up = attempt.waited >= self._pacing.patience
        return bool(gives_up and miss > (MISPLACED if at_contact else ASTRAY))

    def _undone(self) -> int | None:
        """Return the stage that grasps the first object which has left the place it was put in."""
        for index, stage in enumerate(self.stages[: self._index]):
            again = any(each.object == stage.object for each in self.stages[index + 1 :])
            if stage.carries and not again and not self._placed(stage):
                return index - 1
        return None

    def _holds(self, stage: Stage) -> bool:
        grip = self._objects[stage.object].inverse().apply(self._hand.position)
        return bool(np.linalg.norm(stage.grips - grip, axis=1).min() < HOLDS)

    def _placed(self, stage: Stage) -> bool:
        frame = self._rest if stage.reference == stage.object else self._poses(stage)[2]
        place = frame.inverse().apply(self._objects.position[stage.object])
        return bool(np.linalg.norm(stage.endings - place, axis=1).min() < PLACED)

    def _poses(self, stage: Stage) -> tuple[Pose, Pose, Pose]:
        reference = Pose.at() if stage.reference == BASE else self._objects[stage.reference]
        return self._hand, self._objects[stage.object], reference


def _overlap(moving: Solid, fixed: Solid) -> Callable[[Pose], float]:
    """Return how deep `moving`, given in the hand's frame, is in `fixed` at a hand's pose."""
    centres, radii = moving.spheres()
    return lambda hand: (radii[:, None] - fixed.distances(hand.apply(centres))).max(initial=0)
