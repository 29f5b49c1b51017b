format: 1
name: rl
task: assembly
profile: fast
seed: 9
steps: 30000
demos: 0
navigate_demos: false
device: cpu
threads: 1
evaluation:
  episodes: 100
  every: 5000
  interim_episodes: 20
  full_at: 10000
  videos: 0
env:
  name: metaworld
  size: 96
frames:
  name: staged
  count: 1500
  per_layout: 4
labeller:
  name: truth
  radius: 0.03
perception:
  name: keypoints
  cameras:
  - image
  remember: true
  shift: 4
  crop_updates: 1500
  updates: 250
  placing_updates: 2000
  batch_size: 16
  learning_rate: 0.006
modenet: null
navnet: null
planner: null
navigator: null
encoder:
  name: keypoints
bc: null
agent:
  name: td3
  hidden: 128
  projection: null
  critics: 2
  critic_updates: 1
  actor_follows: lowest
  update_every: 1
  batch_size: 128
  actor_learning_rate: 0.0003
  critic_learning_rate: 0.0005
  noise: 0.2
  noise_clip: 0.3
  tau: 0.01
  clamp_targets: true
  averaging: 500
  mixed_precision: never
replay:
  name: n-step
  capacity: 100000
  n_step: 5
  discount: 0.99
  success_share: 0.25
  demonstrations: false
  demonstration_share: 0.0
  warmup_episodes: 0
logger: null
held_out:
  name: expert
  count: 500
  stride: 8
  max_steps: 64
  noise: 0.2
bc_encoder: null
