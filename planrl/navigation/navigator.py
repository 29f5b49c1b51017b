"""The state machine that switches between navigation and interaction."""

from collections import Counter

import numpy as np

from planrl.abilities import is_privileged
from planrl.arguments import Fraction, Positive, PositiveInt
from planrl.navigation.following import PathFollower
from planrl.navigation.protocols import (
    IndirectSpace,
    ModeClassifier,
    PlanningSpace,
    UpdatingSpace,
    WaypointPredictor,
)
from planrl.navigation.stages import LEVER
from planrl.observations import Observation, StageInfo, Truth, hand_pose, hand_position, stage_info
from planrl.planners import Planner
from planrl.poses import Pose


class Navigator:
    """Drives the hand to the waypoint, hands over to the agent, and takes back a lost object.

    The paper follows the classifier frame by frame. Here a change of mode needs several frames in
    a row, so that a flickering classifier can neither stall an episode nor drop the object.

    Where the observations tell of stages, navigation also takes over as each of them begins. Where
    they count the scene's `changes`, each gets a new plan.

    Args:
        hand_over_above: The probability above which a frame votes for interaction.
        hand_over_frames: Votes in a row that hand over. Arrival hands over without them.
        recall_below: The probability below which a frame votes for navigation.
        recall_frames: Votes in a row that call navigation back. Doubles with each recall.
        tolerance: In metres: a hand this near the waypoint has arrived, and a waypoint that moves
            further than this gets a new plan. A radian of its turn counts as 10 cm.
        max_steps: Steps after which one stretch of navigation gives up and hands over.

    Attributes:
        navigating: The current mode.
        waypoint: The waypoint `[3]` of the latest plan, if any.
        path: That plan's states `[K, D]`, if it found any.
        events: How often, since construction, each of these happened: a hand-over by `classifier`,
            `arrival`, `no_path` or `gave_up`, and a `recall`; and with stages, an `advance` to the
            next, a `return` to an earlier one, or a `retry` of the same.
    """

    def __init__(
        self,
        classifier: ModeClassifier,
        predictor: WaypointPredictor,
        planner: Planner,
        *,
        hand_over_above: Fraction = 0.5,
        hand_over_frames: PositiveInt = 2,
        recall_below: Fraction = 0.05,
        recall_frames: PositiveInt = 5,
        tolerance: Positive = 0.01,
        max_steps: PositiveInt = 60,
    ) -> None:
        self.classifier = classifier
        self.predictor = predictor
        self.planner = planner
        self.hand_over_above = hand_over_above
        self.hand_over_frames = hand_over_frames
        self.recall_below = recall_below
        self.recall_frames = recall_frames
        self.tolerance = tolerance
        self.max_steps = max_steps
        self.events: Counter[str] = Counter()
        self._votes: int
        self._pose: Pose
        self.reset()

    def reset(self) -> None:
        """Begin an episode, in navigation."""
        self.classifier.reset()
        self.predictor.reset()
        self._patience = self.recall_frames
        self._stage: StageInfo | None = None
        self._changes = 0
        self._start_navigating()

    @property
    def path(self) -> np.ndarray | None:
        return None if self._follower is None else self._follower.path

    @property
    def stuck(self) -> bool:
        """Whether the latest plan found no path."""
        return self.waypoint is not None and self._follower is None

    def next_state(
        self, observation: Observation, space: PlanningSpace, truth: Truth | None = None
    ) -> np.ndarray | None:
        """Return the state `[D]` to move to, or None when the agent is to act.

        Call this once for every frame, in both modes. Only privileged components see `truth`.
        """

        def view(component: object) -> Observation:
            return {**observation, **(truth or {})} if is_privileged(component) else observation

        self._follow_stage(stage_info(observation))
        probability = self.classifier.probability(view(self.classifier))
        if not self.navigating and not self._recalled(probability):
            return None

        self._votes = self._votes + 1 if probability > self.hand_over_above else 0
        if self._votes >= self.hand_over_frames:
            self._hand_over("classifier")
            return None

        self._plan(self.predictor.waypoint(view(self.predictor)), observation, space)
        if self._follower is None:
            self._hand_over("no_path")
        elif self._arrived(self._follower, hand_position(observation), space):
            self._hand_over("arrival")
        elif self._steps >= self.max_steps:
            self._hand_over("gave_up")
        else:
            self._steps += 1
            return self._follower.advance()
        return None

    def stand_back(self) -> None:
        """Drop the plan, as someone else has moved the arm. The classifier may recall it."""
        self.navigating, self._agreed, self._votes = False, True, 0

    def _follow_stage(self, stage: StageInfo | None) -> None:
        before, self._stage = self._stage, stage
        if stage is None or before is None or stage.attempt == before.attempt:
            return
        change = np.sign(stage.index - before.index)
        self.events[{1: "advance", 0: "retry", -1: "return"}[change]] += 1
        self._patience = self.recall_frames
        self._start_navigating()

    def _start_navigating(self) -> None:
        self.navigating = True
        self.waypoint: np.ndarray | None = None
        self._follower: PathFollower | None = None
        self._votes = self._steps = 0

    def _hand_over(self, reason: str) -> None:
        self.events[reason] += 1
        self.navigating = False
        self._agreed = self._votes > 0
        self._votes = 0

    def _recalled(self, probability: float) -> bool:
        # A classifier that never agreed with a forced hand-over may not undo it: the two would
        # take turns until the episode ends.
        self._agreed |= probability > self.hand_over_above
        self._votes = self._votes + 1 if self._agreed and probability < self.recall_below else 0
        if self._votes < self._patience:
            return False
        self.events["recall"] += 1
        self._patience *= 2
        self._start_navigating()
        return True

    def _arrived(self, follower: PathFollower, hand: np.ndarray, space: PlanningSpace) -> bool:
        """The hand lags behind its commands, so give it a few steps to reach the path's end."""
        if not follower.finished:
            return False
        miss = np.linalg.norm(hand - space.positions(follower.path[-1:])[0])
        return bool(miss < self.tolerance or follower.steps_at_end >= 5)

    def _plan(self, waypoint: np.ndarray, observation: Observation, space: PlanningSpace) -> None:
        """A waypoint without an orientation leaves the hand's as it is."""
        if len(waypoint) == 7:
            pose = Pose.from_vector(waypoint)
        else:
            pose = Pose(waypoint, hand_pose(observation).rotation)
        changes, self._changes = self._changes, observation.get("changes", [0])[0]
        if self.waypoint is not None and changes == self._changes:
            turned = LEVER * self._pose.angle_to(pose) if len(waypoint) == 7 else 0
            if self._pose.distance_to(pose) + turned < self.tolerance and self._on_course(space):
                return
        self._pose, self.waypoint = pose, pose.position
        if isinstance(space, UpdatingSpace):
            space.update(observation, pose)
        result = self.planner.plan(
            space.state(), space.goals(pose.position), bounds=space.bounds, checker=space.checker
        )
        self._follower = None
        if result.solved:
            path = space.paced(result.path) if isinstance(space, IndirectSpace) else result.path
            self._follower = PathFollower(path, space.max_step)

    def _on_course(self, space: PlanningSpace) -> bool:
        if self._follower is None or not isinstance(space, IndirectSpace):
            return True
        return space.on_course(self._follower.coming)
