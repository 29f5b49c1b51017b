"""An arm's collision checker, in joint space."""

from collections.abc import Iterable

from planrl.planners import _native
from planrl.planners.arm import SphereArm
from planrl.planners.checkers import SegmentChecker
from planrl.planners.constraints import Upright, Within
from planrl.planners.scans import Mesh, PointCloud
from planrl.planners.shapes import Shape, to_native
from planrl.planners.validation import Floats, as_number


class ArmChecker(SegmentChecker):
    """Tests an arm against itself and its surroundings, many states at a time.

    A segment is free only if every state along it is. Links that no planned joint moves are not
    tested against the surroundings, so a base may stand on a table.

    Args:
        arm: The arm.
        shapes: Three-dimensional obstacles, in metres in the frame of the arm's root link.
        clearance: Metres that the arm keeps from them.
        resolution: The Euclidean step in joint space, if segments are only sampled.
        self_clearance: Metres that the links keep from each other.
        constraints: A state that breaks one of these is not free.
        certify: If False, segments are only sampled at `resolution`, as in published benchmarks.
            A path can then pass through a thin obstacle.
        exceptions: `[shapes and then meshes, arm.parts]`, a lower clearance for each such pair. A
            negative one leaves the pair out.
    """

    def __init__(
        self,
        arm: SphereArm,
        shapes: Iterable[Shape | Mesh | PointCloud] = (),
        clearance: float = 0.0,
        resolution: float = 1 / 32,
        self_clearance: float = 0.0,
        constraints: Iterable[Upright | Within] = (),
        certify: bool = True,
        exceptions: Floats | None = None,
    ) -> None:
        self.arm, self.shapes, self.constraints = arm, tuple(shapes), tuple(constraints)
        self._exceptions = exceptions
        self.dim, self.bounds = len(arm.joint_names), arm.bounds
        self.continuous = arm.continuous if arm.continuous.any() else None
        self.clearance = as_number("clearance", clearance)
        self.self_clearance = as_number("self_clearance", self_clearance)
        self._step = as_number("resolution", resolution, positive=True)
        self.resolution = 0.0 if certify else self._step
        self._core = _native.ArmChecker(
            arm.core,
            [to_native(each) for each in self.shapes if not isinstance(each, Mesh | PointCloud)],
            [each.core for each in self.shapes if isinstance(each, Mesh)],
            [each.core for each in self.shapes if isinstance(each, PointCloud)],
            [limit for each in self.constraints for limit in each.limits(arm.kinematics)],
            [] if exceptions is None else exceptions[:, arm.owners].ravel().tolist(),
            self.clearance,
            self.self_clearance,
            self._step,
            bool(certify),
        )

    def backend(self, dim: int) -> _native.Checker:
        return self._core

    def curve_free(self, start: Floats, end: Floats, bend: Floats) -> bool:
        return self._core.curve_free(start, end, bend)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """Lets an environment that holds this checker be copied or sent to a worker."""
        settings = self.clearance, self._step, self.self_clearance, self.constraints
        return ArmChecker, (
            self.arm,
            self.shapes,
            *settings,
            self.resolution == 0,
            self._exceptions,
        )
