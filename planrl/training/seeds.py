"""Seeds for episodes and for the stages of a run."""

import zlib
from enum import IntEnum


class Stream(IntEnum):
    """What an episode is for. No two streams, and no two runs, share an episode seed."""

    DEMONSTRATIONS = 0
    LABELS = 1
    HELD_OUT_LABELS = 2
    TRAINING = 3
    EVALUATION = 4


def episode_seeds(seed: int, stream: Stream) -> range:
    first = (seed << 32) + (stream << 28)
    return range(first, first + (1 << 28))


def seed_stage(seed: int, stage: str, device: str) -> None:
    """Seed torch for one stage, so that it does not depend on which stages ran or were cached."""
    seed_torch(zlib.crc32(f"{seed} {stage}".encode()), device)


def seed_torch(seed: int, device: str) -> None:
    """Seed the generators that a run draws from. `torch.manual_seed` would seed every GPU's too."""
    import torch  # Generating demonstrations needs the episodes' seeds, and no torch.

    torch.default_generator.manual_seed(seed)
    if device == "cuda":
        torch.cuda.manual_seed(seed)
