# Pick up a foam block with a UR3e, from its wrist camera. On the twin, unless env.cell names a robot.
steps: 10000
demos: 10
env: ur3e
frames: survey
held_out: null
labeller: grasps
perception: tabletop
agent: {imitation_weight: 1}  # Otherwise it falls far below BC for its first 2,000 steps.

defaults:
  encoder: {window: null}  # The pixels profile's is MetaWorld's.

profiles:  # With one of these, the task says this in place of all the above.
  objects:
    steps: 5000
    demos: 10
    env: {name: ur3e, turns: true}
    perception: calibrating
