"""A small MuJoCo room with a depth camera, whose things are put in place by hand."""

import mujoco
import numpy as np

from planrl.embodiment import Embodiment
from planrl.envs.sensors import Sensors
from planrl.poses import Pose, to_quaternion
from planrl.solids import Solid

AWAY = (5, 5, -5)
HOME = (0, 0.15, 0.3)
POST_HEIGHT, POST_RADIUS = 0.16, 0.02
ELL = """<geom type="box" size=".04 .015 .015" pos="0 0 .015" rgba=".8 .2 .1 1"/>
<geom type="box" size=".015 .025 .015" pos=".025 .04 .015" rgba=".8 .2 .1 1"/>"""
XML = f"""<mujoco><visual><map znear="0.05"/><headlight ambient=".3 .3 .3"/></visual>
<statistic extent="1"/>
<default><geom contype="0" conaffinity="0"/></default><worldbody>
<light dir=".2 .3 -1" directional="true"/>
<camera name="eye" pos=".1 -.55 .5" xyaxes="1 .15 0 -.1 .67 .74" fovy="45"/>
<geom name="table" type="box" size="1 1 .02" pos="0 0 -.02" rgba=".6 .6 .55 1"/>
<geom type="box" size="1 .02 .3" pos="0 .33 .3" rgba=".7 .7 .8 1"/>
<geom type="box" size=".02 .5 .3" pos="-.4 0 .3" rgba=".5 .6 .5 1"/>
<body name="ell" mocap="true">{ELL}</body>
<body name="twin" mocap="true">{ELL}</body>
<body name="pad" mocap="true"><geom type="cylinder" size=".03 .02" pos="0 0 .02" rgba=".1 .3 .8 1"/>
</body>
<body name="post" mocap="true"><geom type="cylinder" size="{POST_RADIUS} {POST_HEIGHT / 2}"
pos="0 0 {POST_HEIGHT / 2}" rgba=".2 .7 .3 1"/></body>
<body name="hand"><freejoint/><geom type="box" size=".09 .07 .05" pos="0 0 .045" rgba=".1 .1 .1 1"/>
</body></worldbody></mujoco>"""


class Tabletop:
    """An L-shaped block, a round pad and a hand so large that it hides what it holds."""

    def __init__(self, size=160, depth=True, **sensing):
        self.model = mujoco.MjModel.from_xml_string(XML)
        self.data = mujoco.MjData(self.model)
        robot = np.arange(self.model.nbody) == self.model.body("hand").id
        shape = Solid.from_corners([((-0.09, -0.07, 0), (0.09, 0.07, 0.1))])
        links = robot if depth else None
        self.sensors = Sensors(self.model, {"eye": "eye"}, size, links, shape, **sensing)
        self.embodiment = Embodiment(reach=0.01, turn=0.1, rate=20, cameras=self.sensors.specs)

    def see(self, hand=HOME, opening=1.0, **poses):
        """Return the observation with the named things at their poses, and the others away."""
        for name in ("ell", "twin", "pad", "post"):
            pose, index = poses.get(name, Pose.at(AWAY)), self.model.body(name).mocapid[0]
            self.data.mocap_pos[index] = pose.position
            self.data.mocap_quat[index] = np.roll(to_quaternion(pose.rotation), 1)
        self.data.qpos[:3] = hand
        mujoco.mj_forward(self.model, self.data)
        own = {"proprio": [*hand, opening], "orientation": [0, 0, 0, 1]}
        own = {key: np.array(value, np.float32) for key, value in own.items()}
        return own | self.sensors.observe(self.data, Pose.at())


def lying(x, y, angle=0.0):
    return Pose.at((x, y, 0), (0, 0, angle))
