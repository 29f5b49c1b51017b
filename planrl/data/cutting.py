"""Cutting a whole demonstration down to what the agent would have done."""

import numpy as np
from scipy.ndimage import binary_dilation

from planrl.data.episode import Episode

MARGIN = 2
"""Steps kept on either side of an interaction, since the navigator needs a few frames to agree."""


def interaction_only(episode: Episode, modes: np.ndarray) -> Episode:
    """Drop the navigation steps, by the mode of each frame, `[T + 1]` bool.

    As in `PlanThenInteract`, navigation folds into the step before it, with any reward. The last
    step always stays.
    """
    keep = binary_dilation(modes[:-1], iterations=MARGIN)
    keep[-1] = True
    steps = np.flatnonzero(keep)
    frames = np.append(steps, len(episode))
    observations = {key: column[frames] for key, column in episode.observations.items()}
    rewards = np.add.reduceat(episode.rewards, steps)
    return Episode(observations, episode.actions[steps], rewards, episode.terminated)
