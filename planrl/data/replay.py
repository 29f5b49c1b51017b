"""Replay of whole episodes as n-step transitions, on a TorchRL buffer."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import torch
from annotated_types import Interval
from torch import Tensor

from planrl.arguments import Fraction, NonNegativeInt, PositiveInt
from planrl.data.episode import Episode
from planrl.data.transitions import Transitions

_SEEN = "observations/"
_KEPT = "demonstrations/"


class Replay:
    """Holds each frame once, in its own dtype, and samples n-step transitions.

    Args:
        capacity: Frames held. The oldest are dropped first.
        n_step: Steps of real reward in each target.
        discount: γ. A step that includes navigation is discounted once.
        success_share: The part of each batch that is drawn from successful episodes only.
        demonstrations: Whether training starts with the demonstrations in replay.
        demonstration_share: The part of each batch that is drawn from the demonstrations. Above 0
            they are kept apart, beyond `capacity`, and never dropped; the rest of the batch, and
            `success_share` of that, is then drawn from the other episodes.
        warmup_episodes: Episodes that replay must hold before updates begin. Until then BC acts,
            or the untrained agent where there is no BC. These steps count toward the budget.
    """

    def __init__(
        self,
        device: str = "cpu",
        *,
        capacity: Annotated[int, Interval(ge=1000, le=10_000_000)] = 100_000,
        n_step: PositiveInt = 5,
        discount: Fraction = 0.99,
        success_share: Fraction = 0.25,
        demonstrations: bool = True,
        demonstration_share: Fraction = 0.0,
        warmup_episodes: NonNegativeInt = 0,
    ) -> None:
        from planrl.data.replay_buffer import Buffer, PairSampler

        self.capacity = capacity
        self.n_step = n_step
        self.discount = discount
        self.demonstrations = demonstrations
        self.demonstration_share = demonstration_share
        self.warmup_episodes = warmup_episodes
        self._device = device
        self._kept: Replay | None = None
        self.episodes = self._written = 0
        self._sampler = PairSampler(capacity, success_share)
        self.buffer = Buffer(capacity, self._sampler, device)

    def __len__(self) -> int:
        """Return the number of transitions."""
        return len(self._sampler.starts) + len(self._kept or ())

    @property
    def ready(self) -> bool:
        """Whether the warm-up is over and there is something to sample."""
        return len(self) > 0 and self.episodes >= self.warmup_episodes

    def add(self, episode: Episode) -> None:
        """Store an episode of `T` steps as `T + 1` rows. The last row starts no transition."""
        length = len(episode)
        if length >= self.capacity:
            raise ValueError(f"an episode of {length} steps does not fit in {self.capacity} frames")
        remaining = length - np.arange(length + 1)
        spans = np.minimum(remaining, self.n_step)
        powers = self.discount ** np.arange(self.n_step)
        rewards = np.correlate(np.pad(episode.rewards, (0, self.n_step)), powers)
        discounts = np.where(episode.terminated & (spans == remaining), 0, self.discount**spans)
        rows = {
            **{_SEEN + key: column for key, column in episode.observations.items()},
            "actions": np.pad(episode.actions, ((0, 1), (0, 0))),
            "rewards": rewards.astype(np.float32),
            "discounts": discounts.astype(np.float32),
            "successful": np.full(length + 1, episode.terminated),
        }
        self._sampler.describe(self.buffer.write(rows), torch.as_tensor(spans), episode.terminated)
        self.episodes += 1
        self._written += length + 1

    def add_demonstrations(self, episodes: Sequence[Episode]) -> None:
        """Store all the demonstrations, once."""
        store = self
        if self.demonstration_share and episodes:
            store = self._keep(sum(len(episode) + 1 for episode in episodes))
            self.episodes += len(episodes)
        for episode in episodes:
            store.add(episode)

    def state_dict(self) -> dict[str, Tensor]:
        """Return the rows in use, without copying them, and the counts."""
        rows = dict(self.buffer[: len(self.buffer)].items()) if self._written else {}
        counts = torch.tensor([self.episodes, self._written])
        if self._kept is not None:
            rows |= {_KEPT + key: column for key, column in self._kept.state_dict().items()}
        return {**rows, "spans": self._sampler.spans[: len(self.buffer)], "counts": counts}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        """Fill an empty replay, with every row in the place that it had."""
        columns = dict(state)
        if kept := {key.removeprefix(_KEPT): columns.pop(key) for key in state if _KEPT in key}:
            self._keep(len(kept["spans"])).load_state_dict(kept)
        spans = columns.pop("spans")
        self.episodes, self._written = columns.pop("counts").tolist()
        if self._written:
            self._sampler.describe(self.buffer.write(columns), spans, columns["successful"])
            if self._written > self.capacity and (newest := self._written % self.capacity):
                # Only to bring the writer back to the oldest.
                self.buffer.write({key: column[:newest] for key, column in columns.items()})

    def sample(self, count: int) -> Transitions:
        """Draw `count` transitions, with replacement, from torch's global generator."""
        if not len(self):
            raise ValueError("replay is empty: add an episode before sampling")
        if self._kept is None:
            return self._draw(count)
        # Until the first episode ends there is nothing else.
        shown = round(count * self.demonstration_share) if self._written else count
        shares = (self._kept, shown), (self, count - shown)
        return _join([store._draw(share) for store, share in shares if share])

    def _keep(self, frames: int) -> "Replay":
        """Make the demonstrations' own store. It is exactly their size, and takes nothing else."""
        self._kept = Replay(
            self._device,
            capacity=frames,
            n_step=self.n_step,
            discount=self.discount,
            success_share=0,
        )
        return self._kept

    def _draw(self, count: int) -> Transitions:
        rows = self.buffer.sample(2 * count)
        frames = {key.removeprefix(_SEEN): rows.pop(key) for key in list(rows) if _SEEN in key}
        return Transitions(
            observations={key: column[:count] for key, column in frames.items()},
            next_observations={key: column[count:] for key, column in frames.items()},
            **{key: column[:count] for key, column in rows.items()},
        )


def _join(batches: Sequence[Transitions]) -> Transitions:
    def join(parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], Tensor):
            return torch.cat(list(parts))
        return {key: torch.cat([part[key] for part in parts]) for key in parts[0]}

    return Transitions(*map(join, zip(*batches, strict=True)))
