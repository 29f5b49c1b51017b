"""Trains with a mode classifier of your own in ModeNet's place.

Usage: python examples/custom/component.py [key=value ...]
"""

import sys

import planrl
from planrl.observations import Observation


@planrl.register("modenet", "low-hand")
class LowHand:
    """Says that it is time to interact once the hand has been below `height`, in metres."""

    def __init__(self, *, height: float = 0.15) -> None:
        self.height = height
        self.reset()

    def reset(self) -> None:
        self._was_low = False

    def probability(self, observation: Observation) -> float:
        self._was_low |= bool(observation["proprio"][2] < self.height)
        return float(self._was_low)


if __name__ == "__main__":
    words = ["task=coffee-push", "modenet=low-hand", "modenet.height=0.14", *sys.argv[1:]]
    run = planrl.train(planrl.load_recipe(overrides=words))
    print(run.read_summary()["success"])
