"""Running perception, the stages and frozen encoders once for each frame."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from planrl.abilities import Glancing, Remembering, is_privileged
from planrl.data.episode import Episode, stack
from planrl.errors import InputError
from planrl.networks.encoders import Encoder
from planrl.networks.lesson import batch_of_one
from planrl.observations import Observation, Truth, is_picture
from planrl.perception.protocols import Perception


class Perceiver:
    """Annotators in a row. Only an oracle sees the truth, and only its own entries leave it."""

    def __init__(self, annotators: Sequence[Perception]) -> None:
        self._annotators = [(each, is_privileged(each)) for each in annotators]
        self._glancing = [each for each in annotators if isinstance(each, Glancing)]
        self.annotation_shapes = {
            key: shape for each in annotators for key, shape in each.annotation_shapes.items()
        }

    @property
    def looks_next(self) -> bool:
        """False if there is a `Glancing` perception, and it will not read the next frames."""
        return not self._glancing or any(each.looks_next for each in self._glancing)

    def reset(self) -> None:
        for annotator, _ in self._annotators:
            annotator.reset()

    def __call__(self, observation: Observation, truth: Truth | None = None) -> Observation:
        for annotator, privileged in self._annotators:
            if not privileged:
                observation = annotator.annotate(observation)
                continue
            if not truth:
                raise InputError("perception is an oracle, and was given no simulator truth")
            seen = annotator.annotate({**observation, **truth})
            observation = {**observation, **{key: seen[key] for key in annotator.annotation_shapes}}
        return observation

    def episode(self, episode: Episode, *, frames: bool = True) -> Episode:
        """Return a recorded episode as it would have been seen live, had every frame been read.

        Args:
            frames: Whether to keep the cameras' frames, which takes a copy of them.
        """
        self.reset()
        shapes = {key: column.shape[1:] for key, column in episode.observations.items()}
        dropped = [key for key, shape in shapes.items() if is_picture(shape) and not frames]
        kept = []
        for pair in episode.frames_with_truth():
            for each in self._glancing:
                each.looks_next = True
            kept.append({key: entry for key, entry in self(*pair).items() if key not in dropped})
        return replace(episode, observations=stack(kept))


class FrozenFeatures:
    """The annotator that runs a frozen encoder, and puts its features under `key`."""

    def __init__(self, key: str, encoder: Encoder, device: str) -> None:
        self._key, self._encoder, self._device = key, encoder, device
        self.annotation_shapes: dict[str, tuple[int, ...]] = {key: (encoder.size,)}

    def reset(self) -> None:
        if isinstance(self._encoder, Remembering):
            self._encoder.reset()

    @torch.no_grad()
    def annotate(self, observation: Observation) -> Observation:
        inputs = {key: observation[key] for key in self._encoder.inputs}
        features = self._encoder(batch_of_one(inputs, self._device))
        return {**observation, self._key: features[0].cpu().numpy()}
