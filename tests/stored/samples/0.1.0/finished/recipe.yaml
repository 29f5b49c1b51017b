format: 1
name: ibrl
task: dot
profile: fast
seed: 0
steps: 560
demos: 10
device: cpu
threads: 1
evaluation:
  episodes: 5
  every: 5000
  interim_episodes: 20
  videos: 0
env:
  name: dot
frames:
  name: expert
  count: 1500
  stride: 8
  max_steps: 64
  noise: 0.2
labeller:
  name: truth
  radius: 0.03
perception: null
modenet: null
navnet: null
planner: null
navigator: null
encoder:
  name: dot
bc:
  name: bc
  hidden: 16
  feature_noise: 0.05
  updates: 600
  batch_size: 128
  learning_rate: 0.01
  anneal: true
agent:
  name: ibrl
  soft: false
  beta: 10.0
  start_from_proposal: true
  imitation_weight: 0.05
  refit_proposal: false
  hidden: 16
  projection: null
  critics: 2
  critic_updates: 1
  update_every: 10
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
  demonstrations: true
  warmup_episodes: 0
logger: null
held_out: null
bc_encoder: null
