"""What the emulators can be told to do wrong. Each lasts until `CLEAR`."""

CLEAR = "clear"
TROUBLES = {
    "protective-stop": "the controller halts the arm, and leaves the script playing",
    "safeguard-stop": "a guard is opened, and the controller halts the arm",
    "emergency-stop": "the button is pressed, which also cuts the gripper's power",
    "stopped-script": "somebody stops the program on the pendant",
    "dropped-link": "the robot closes its connections, and takes no new ones",
    "silent-link": "the cable is pulled: nothing arrives, either way",
    "local-mode": "the pendant is not in remote control",
    "wrong-model": "the controller's pose is 3 cm from a UR3e's",
    "stuck-arm": "the pendant's speed slider is at 0",
    "excess-force": "200 N push on the hand",
    "frozen-camera": "the cameras repeat their last frame",
    "mute-gripper": "the gripper stops answering",
    "gripper-fault": "the gripper reports that it drew too much current",
    "mute-leader": "one of the leader's servos stops answering",
    "misaligned-leader": "the leader is held with its base 45° off",
    "leader-power-cycle": "the leader's servos count from other whole turns",
}
