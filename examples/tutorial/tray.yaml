# tray.yaml
task: block-in-tray
profile: objects  # Learn from a depth camera, with no labels.
evaluation: {videos: 3}
env:
  name: gymnasium
  id: BlockInTray-v0
  hand: hand  # The observation that holds the hand's position.
  gripper: opening  # And the gripper's opening, from 0 to 1.
  reach: 0.02  # How far an action of 1 moves the hand.
  finger_length: 0.01  # From the hand's position down to the fingertips.
  workspace: [[-0.25, -0.3, 0.01], [0.25, 0.3, 0.35]]  # The planner keeps the hand in this box.
  draw: [front]  # The camera to render.
  robot: gripper  # The robot's body.
