<!-- A gripper on a gantry, a block and a tray. Lengths are in metres; the table's top is at z = 0. -->
<mujoco model="block-in-tray">
  <option timestep="0.004" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <default>
    <default class="finger">
      <joint type="slide" range="0 0.04" armature="0.5"/>
      <geom type="box" size="0.012 0.004 0.025" rgba="0.2 0.2 0.2 1" condim="4" solref="0.01 1"/>
    </default>
  </default>

  <worldbody>
    <light pos="0.3 -0.3 1.5" dir="-0.2 0.2 -1" directional="true"/>
    <camera name="front" pos="0.5 0 0.45" xyaxes="0 1 0 -0.6 0 0.8" fovy="50"/>
    <geom name="table" type="box" size="0.4 0.5 0.02" pos="0 0 -0.02" rgba="0.8 0.7 0.55 1"/>
    <geom name="wall" type="box" size="0.01 0.5 0.15" pos="-0.41 0 0.15" rgba="0.7 0.75 0.8 1"/>

    <body name="gripper" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <joint name="z" type="slide" axis="0 0 1"/>
      <site name="hand" size="0.001"/>  <!-- Between the fingers, 1 cm above their tips. -->
      <geom type="box" size="0.02 0.05 0.01" pos="0 0 0.052" rgba="0.9 0.9 0.9 1" mass="0.5"/>
      <geom type="cylinder" size="0.02 0.04" pos="0 0 0.1" rgba="0.9 0.9 0.9 1" mass="0.5"/>
      <body name="left" pos="0 -0.004 0.015" gravcomp="1">
        <joint name="left" class="finger" axis="0 -1 0"/>
        <geom class="finger" mass="0.05"/>
      </body>
      <body name="right" pos="0 0.004 0.015" gravcomp="1">
        <joint name="right" class="finger" axis="0 1 0"/>
        <geom class="finger" mass="0.05"/>
      </body>
    </body>

    <body name="block">
      <freejoint name="block"/>
      <geom type="box" size="0.02 0.02 0.02" rgba="0.85 0.15 0.1 1" mass="0.05"/>
    </body>

    <body name="tray" mocap="true">
      <geom type="box" size="0.06 0.06 0.004" pos="0 0 0.004" rgba="0.1 0.35 0.8 1"/>
      <geom type="box" size="0.06 0.004 0.015" pos="0 0.06 0.015" rgba="0.1 0.35 0.8 1"/>
      <geom type="box" size="0.06 0.004 0.015" pos="0 -0.06 0.015" rgba="0.1 0.35 0.8 1"/>
      <geom type="box" size="0.004 0.06 0.015" pos="0.06 0 0.015" rgba="0.1 0.35 0.8 1"/>
      <geom type="box" size="0.004 0.06 0.015" pos="-0.06 0 0.015" rgba="0.1 0.35 0.8 1"/>
    </body>
  </worldbody>

  <actuator>
    <position joint="x" kp="4000" kv="120" forcerange="-40 40"/>
    <position joint="y" kp="4000" kv="120" forcerange="-40 40"/>
    <position joint="z" kp="4000" kv="120" forcerange="-40 40"/>
    <position joint="left" kp="500" kv="30"/>
    <position joint="right" kp="500" kv="30"/>
  </actuator>
</mujoco>
