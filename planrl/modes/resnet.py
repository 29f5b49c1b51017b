"""The paper's ModeNet: a pretrained ResNet with a linear head."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import gymnasium as gym
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from planrl.arguments import Fraction, NamesFile, NonNegative, Positive, PositiveInt
from planrl.data.labels import Frames
from planrl.errors import InputError
from planrl.networks.augmentation import random_contrast, random_rotation, to_float
from planrl.networks.encoders import find_camera
from planrl.networks.lesson import Batch, Lesson, batch_of_one, device_of, tensors
from planrl.networks.resnet import ResNet18
from planrl.observations import Observation

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class ResNetModeNet(nn.Module):
    """Classifies the mode from one frame.

    Args:
        camera: The observation's key for the frame.
        weights: ImageNet weights for ResNet-18: a Hugging Face model's name, a `.safetensors` file,
            or None to start from scratch.
        rotation: The largest random rotation in training, in degrees.
        contrast: The largest random change of contrast in training, as a share.
    """

    def __init__(
        self,
        observation_space: gym.spaces.Dict,
        *,
        camera: str = "image",
        weights: Annotated[str, NamesFile(r"\.safetensors$")] | None = "timm/resnet18.a1_in1k",
        rotation: NonNegative = 10.0,
        contrast: Fraction = 0.2,
        updates: PositiveInt = 600,
        batch_size: PositiveInt = 32,
        learning_rate: Positive = 1e-3,
    ) -> None:
        super().__init__()
        camera, _ = find_camera(observation_space, camera)
        self.camera, self.weights = camera, weights
        self.rotation, self.contrast = rotation, contrast
        self.updates, self.batch_size, self.learning_rate = updates, batch_size, learning_rate
        self.backbone = ResNet18()
        self.head = nn.Linear(512, 2)
        self.mean: Tensor = nn.Buffer(torch.tensor(IMAGENET_MEAN).view(3, 1, 1) - 0.5)
        self.std: Tensor = nn.Buffer(torch.tensor(IMAGENET_STD).view(3, 1, 1))
        self.eval()

    def forward(self, observations: Batch) -> Tensor:
        """Return the logits of navigation and interaction, `[B, 2]`."""
        images = to_float(observations[self.camera])
        if self.training:
            images = random_contrast(random_rotation(images, self.rotation), self.contrast)
        return self.head(self.backbone((images - self.mean) / self.std).mean(dim=(2, 3)))

    def reset(self) -> None:
        pass

    @torch.no_grad()
    def probability(self, observation: Observation) -> float:
        return self(batch_of_one(observation, device_of(self))).softmax(dim=1)[0, 1].item()

    def prepare(self) -> None:
        """Load the pretrained weights. A trained network is restored without them."""
        if self.weights is None:
            return
        local = self.weights.lower().endswith(".safetensors")
        file = self.weights if local else _download(self.weights)
        try:
            stored = load_file(Path(file).expanduser())
            state = {key: value for key, value in stored.items() if key[:3] != "fc."}
            self.backbone.load_state_dict(state)
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"cannot load ResNet-18 weights {self.weights!r}: {_first_line(error)}"
            ) from error

    def lessons(self, frames: Frames) -> Iterator[Lesson]:
        rows = tensors({self.camera: frames.observations[self.camera], "mode": frames.modes})
        yield Lesson(
            "ModeNet", self, rows, self._loss, self.updates, self.batch_size, self.learning_rate
        )

    def _loss(self, batch: Batch) -> Tensor:
        return functional.cross_entropy(self(batch), batch["mode"].long())


def _download(model: str) -> str:
    """Return the path of a Hugging Face model's weights in the hub's cache."""
    import huggingface_hub
    from huggingface_hub import logging as hub_logging
    from huggingface_hub.errors import LocalEntryNotFoundError

    verbosity = hub_logging.get_verbosity()
    hub_logging.set_verbosity_error()  # It would print two lines for each retry.
    try:
        return huggingface_hub.hf_hub_download(model, "model.safetensors")
    except Exception as error:  # Its HTTP client's errors pass through, and vary by release.
        # "Not in the cache" only wraps the reason why the hub could not be reached.
        cause = error.__cause__ if isinstance(error, LocalEntryNotFoundError) else None
        raise InputError(
            f"cannot download ResNet-18 weights {model!r} ({_first_line(cause or error)}): "
            "check the name, the network and any proxy, or set weights to a .safetensors file"
        ) from error
    finally:
        hub_logging.set_verbosity(verbosity)


def _first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()}".splitlines()[0]
