# From calibrated colour cameras and the demonstrations alone. Nothing reads the simulator's truth.
steps: 10000
frames: null
held_out: null
labeller: hindsight
perception: colour
stages: demonstrated
modenet: stages
navnet: stages
planner: {warm_start: true}
navigator: {hand_over_frames: 1, max_steps: 120}
encoder: stages
bc: replay
agent: residual
replay: {demonstrations: false}  # A person's actions are no small corrections to the proposal's.

defaults:
  env: {calibrated: true, size: 128}
