# Gymnasium-Robotics' pick-and-place, from its state. record.py writes the demonstrations.
task: fetch-pick-and-place
demos: fetch.hdf5
env:
  name: gymnasium
  id: FetchPickAndPlace-v4
  hand: observation[0:3]
  gripper: observation[9]
  gripper_range: [0, 0.05]
  object: achieved_goal
  goal: desired_goal
  origin: [1.3, 0.75, 0.4]
  closes: low
  reach: 0.033
  success: is_success
  redraw_solved: true  # Some goals are drawn where the block already lies.
