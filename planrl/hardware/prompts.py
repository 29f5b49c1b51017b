"""The person at the terminal."""

import select
import sys
import termios

import numpy as np

from planrl.errors import InputError
from planrl.hardware.rig import Layout

ARMING_WORD = "arm"


class Operator:
    """Is spoken to on stderr, and answers on stdin."""

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)

    def arms(self, robot: str) -> bool:
        """Ask whether the robot may be connected to and moved. Only a terminal can say yes."""
        if not _on_terminal():
            self.say("A robot can only be armed from a terminal.")
            return False
        return self._types_the_word(f"The robot at {robot}")

    def confirm(self, request: str) -> None:
        """Wait for Enter."""
        if not self._ask(f"{request}, then press Enter: "):
            raise InputError(f"the input ended at the prompt {request!r}")

    def set_out(self, layout: Layout) -> None:
        self.confirm(f"{layout.request}, stand clear")

    def pose_leader(self, text: str, joints: np.ndarray, trigger: float) -> None:
        """Wait until the leader is at `joints` `[6]`, with its `trigger` from 0 (open) to 1."""
        self.confirm(text)

    def hand_over(self, to_leader: bool) -> None:
        """Say who has control from now on."""
        self.say("The leader has control; Enter ends that." if to_leader else "The leader is off.")

    def pressed_enter(self) -> bool:
        """Return at once whether Enter has been pressed on the terminal since the last call."""
        waiting = _on_terminal() and select.select([sys.stdin], [], [], 0)[0]
        return bool(waiting and sys.stdin.readline())

    def _types_the_word(self, subject: str) -> bool:
        answer = self._ask(
            f"{subject} is about to move, gripper included. Clear its workspace and keep the "
            f"emergency stop at hand.\nType '{ARMING_WORD}' to go on: "
        )
        return answer.strip().lower() == ARMING_WORD

    def _ask(self, prompt: str) -> str:
        """Return the answer with its newline, or nothing at the end of the input."""
        if _on_terminal():  # What was typed before the question is no answer to it.
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        print(f"\n{prompt}", end="", file=sys.stderr, flush=True)
        try:
            answer = sys.stdin.readline() if sys.stdin else ""
        except (OSError, ValueError):
            answer = ""
        if not (answer and _on_terminal()):
            self.say("")
        return answer


def _on_terminal() -> bool:
    return bool(sys.stdin) and not sys.stdin.closed and sys.stdin.isatty()
