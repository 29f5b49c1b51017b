# A UR3e cell. Replace every value with your own: docs/robot.md says how to find each.
# Lengths are in metres, in the robot's base frame. Positions are those of the hand: the point
# between the finger pads, 148 mm from the flange.
format: 1

# Until the robot is named here, the twin stands in for every device.
# robot: 192.0.2.10
cameras:
  wrist: "000000000001"
  environment: "000000000002"  # For pick-and-place, and for profile=objects.
views: {wrist: 60, environment: 42}  # In degrees: what each frame with depth is cut to.
leader:
  port: /dev/serial/by-id/usb-FTDI_USB__-__Serial_Converter_YOURS-if00-port0

table: 0.0
workspace:
  low: [-0.45, -0.145, 0.012]
  high: [-0.21, 0.145, 0.16]
home: [-0.31, 0.0, 0.155]
obstacles:
  - {low: [-0.72, -0.03, 0.0], high: [-0.66, 0.03, 0.4]}  # The environment camera's stand.
attachments:  # In the flange's frame: z is along the gripper, and the fingers close along x.
  - {low: [-0.045, 0.0725, 0.0275], high: [0.045, 0.0975, 0.0525]}  # The wrist camera.
  - {low: [-0.015, 0.03, 0.0275], high: [0.015, 0.0725, 0.0525]}  # Its bracket.

grasp_height: 0.016
# For lift: the corners of the patch where the block may lie.
area: [[-0.22, -0.1], [-0.22, 0.1], [-0.44, 0.125], [-0.44, -0.125]]
# For pick-and-place: where the toy stands, and where the hand is once the toy is on the block.
toy: [-0.33, -0.08]
place: [-0.33, 0.085, 0.058]

limits:
  speed: 0.25
  force: 25
  turn: 1.6  # In radians either way, where a recipe lets the wrist turn. Mind the cables.
