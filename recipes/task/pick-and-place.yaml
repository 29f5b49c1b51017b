# Put a soft toy on a block with a UR3e, from both cameras. On the twin, unless env.cell names a robot.
steps: 10000
demos: 20
env: ur3e
frames: survey
held_out: null
labeller: {name: grasps, places: true}
perception: tabletop
navigator: {recall_frames: 2}  # The second stage starts with a recall.
agent: {imitation_weight: 1}  # Otherwise it falls far below BC for its first 2,000 steps.

defaults:
  encoder: {window: null}  # The pixels profile's is MetaWorld's.

profiles:  # With one of these, the task says this in place of all the above.
  objects:
    steps: 5000
    demos: 20
    env: ur3e
    perception: calibrating
