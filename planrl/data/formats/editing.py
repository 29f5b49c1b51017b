"""What a user may say about a dataset that the dataset does not say itself."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np

from planrl.data.episode import Episode
from planrl.data.formats.dataset import Dataset
from planrl.data.formats.fit.misfit import CHECKS
from planrl.errors import InputError, unknown


def edit_dataset(
    dataset: Dataset,
    *,
    episodes: int | None = None,
    rename: Mapping[str, str] | None = None,
    all_successful: bool = False,
    accept: Iterable[str] = (),
) -> Dataset:
    """Return a changed view of a dataset. Nothing on disk changes.

    Args:
        episodes: Keep only this many, from the start.
        rename: New names of observations, by their old ones.
        all_successful: Whether each episode that shows no success counts as one at its last step.
        accept: The checks of `CHECKS` that the episodes need not pass to be trained on.
    """
    names, accepted = rename or {}, sorted({*accept, *dataset.about.get("accepted", ())})
    if wrong := set(accepted) - set(CHECKS):
        raise unknown("check", min(wrong), CHECKS)
    count = min(episodes or dataset.count, dataset.count)

    def read(notes: set[str]) -> Iterator[Episode]:
        for episode in islice(dataset.read(notes), count):
            if missing := set(names) - set(episode.observations):
                raise unknown("observation", min(missing), episode.observations)
            columns = {names.get(key, key): column for key, column in episode.observations.items()}
            if len(columns) < len(episode.observations):
                raise InputError("renaming gives two observations the same name")
            if all_successful and not (episode.terminated and episode.rewards.any()):
                last = np.arange(len(episode)) == len(episode) - 1
                episode = replace(episode, rewards=last.astype(np.float32), terminated=True)
            yield replace(episode, observations=columns)

    about = dataset.about | ({"accepted": accepted} if accepted else {})
    return replace(dataset, count=count, read=read, about=about)
