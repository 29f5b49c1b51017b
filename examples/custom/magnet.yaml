# For environment.py, which registers the id.
task: magnet
steps: 3000
demos: 10
env:
  name: gymnasium
  id: Magnet-v0
  hand: hand
  object: ball
  goal: goal
  reach: 0.02
  success: delivered
