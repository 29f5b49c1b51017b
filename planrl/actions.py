"""What actions mean. Every number in one runs from -1 to 1, and the last is the gripper's."""

OPEN, CLOSED = -1.0, 1.0
