"""The TorchRL buffer under `Replay`. It takes seconds to import, and only training needs it."""

import logging
from collections.abc import Mapping
from typing import Any

import torch
from tensordict import TensorDict
from torch import Tensor
from torchrl.data import LazyTensorStorage, RandomSampler, ReplayBuffer

logging.getLogger("torchrl").setLevel(logging.WARNING)  # It reports each new storage on stdout.


class PairSampler(RandomSampler):
    """Draws the rows that transitions start in, followed by the rows that they end in."""

    def __init__(self, capacity: int, success_share: float) -> None:
        super().__init__()
        self._success_share = success_share
        self.spans = torch.zeros(capacity, dtype=torch.long)
        self._successful = torch.zeros(capacity, dtype=torch.bool)
        self.starts = self._successful_starts = self.spans[:0]

    def describe(self, rows: Tensor, spans: Tensor, successful: Tensor | bool) -> None:
        self.spans[rows], self._successful[rows] = spans, successful
        self.starts = self.spans.nonzero()[:, 0]
        self._successful_starts = self.starts[self._successful[self.starts]]

    def sample(self, storage: Any, batch_size: int) -> tuple[Tensor, dict]:
        count = batch_size // 2
        starts = self.starts[torch.randint(len(self.starts), (count,))]
        if successes := len(self._successful_starts):
            share = round(count * self._success_share)
            starts[:share] = self._successful_starts[torch.randint(successes, (share,))]
        # The oldest rows are overwritten first, so a row's successors always outlive it.
        return torch.cat([starts, (starts + self.spans[starts]) % len(self.spans)]), {}


class _Storage(LazyTensorStorage):
    def get(self, index: Any) -> Any:
        """Return a batch as a plain dict. `index_select` copies frames ten times as fast as the
        general indexing that TorchRL uses."""
        if not isinstance(index, Tensor):
            return super().get(index)
        rows = index.to(self.device)
        return {key: column.index_select(0, rows) for key, column in self._storage.items()}


class Buffer(ReplayBuffer):
    def __init__(self, capacity: int, sampler: PairSampler, device: str) -> None:
        storage = _Storage(capacity, device=torch.device(device))
        super().__init__(storage=storage, sampler=sampler, collate_fn=lambda rows: rows)

    def write(self, columns: Mapping[str, Any]) -> Tensor:
        """Store arrays of one length as the next rows, and return those rows' indices."""
        length = len(next(iter(columns.values())))
        return self.extend(TensorDict(dict(columns), batch_size=[length])).cpu()
