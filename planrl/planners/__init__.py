"""Motion planning: AIT*, a straight-line baseline and collision checkers.

Importing it loads only NumPy. The simulator checkers import their simulator when one is built.
"""

from planrl.planners.ait_star import AITStar
from planrl.planners.arm import SphereArm
from planrl.planners.arm_checker import ArmChecker
from planrl.planners.checkers import CollisionChecker, FunctionChecker
from planrl.planners.constraints import Upright, Within
from planrl.planners.mujoco_checker import MujocoJointChecker, MujocoPointChecker
from planrl.planners.mujoco_models import mujoco_shapes
from planrl.planners.planner import Planner, PlanResult, Status
from planrl.planners.pose_goals import PoseGoal
from planrl.planners.primitives import PrimitiveChecker
from planrl.planners.pybullet_checker import PyBulletJointChecker, PyBulletPointChecker
from planrl.planners.scans import Mesh, PointCloud
from planrl.planners.shapes import Box, Capsule, Cylinder, Shape, Sphere
from planrl.planners.straight_line import StraightLine
from planrl.planners.trajectories import Trajectory, time_path

__all__ = [
    "AITStar",
    "ArmChecker",
    "Box",
    "Capsule",
    "CollisionChecker",
    "Cylinder",
    "FunctionChecker",
    "Mesh",
    "MujocoJointChecker",
    "MujocoPointChecker",
    "PlanResult",
    "Planner",
    "PointCloud",
    "PoseGoal",
    "PrimitiveChecker",
    "PyBulletJointChecker",
    "PyBulletPointChecker",
    "Shape",
    "Sphere",
    "SphereArm",
    "Status",
    "StraightLine",
    "Trajectory",
    "Upright",
    "Within",
    "mujoco_shapes",
    "time_path",
]
