# From depth cameras and the demonstrations alone. Nothing reads the simulator's truth.
steps: 3000
frames: null
held_out: null
labeller: null
perception: objects
stages: demonstrated
modenet: stages
navnet: stages
planner: {warm_start: true}  # Among what the cameras see, the way may be narrow.
navigator: {hand_over_frames: 1, max_steps: 120}
encoder: stages
bc: replay
agent: residual
replay: {demonstrations: false}  # A person's actions are no small corrections to the proposal's.

defaults:
  env: {depth: true, size: 224, variations: true}
  perception: {look_every: 4}
  agent: {update_every: 2}
