"""Finding points in an image. Image positions are (right, down), from -1 to 1 across the frame."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from planrl.networks.augmentation import crop, random_contrast, random_shift, to_float
from planrl.networks.lesson import Batch, Lesson, tensors

CELL = 4
"""Pixels along one cell of a heat map."""
CROP = 48
"""Pixels along the crops that most of the training is done on."""


def _convolution(inputs: int, outputs: int, size: int, **kwargs: int) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, size, bias=False, **kwargs)  # type: ignore[arg-type]
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class HeatMaps(nn.Module):
    """One heat map for each point, at a quarter of the frame's resolution.

    Args:
        out_of_view_loss: Whether the map of a point that is well out of view learns to be flat.
    """

    def __init__(self, points: int, *, out_of_view_loss: bool = False) -> None:
        super().__init__()
        self.out_of_view_loss = out_of_view_loss
        self.layers = nn.Sequential(
            *_convolution(3, 16, 4, stride=2, padding=1),
            *_convolution(16, 32, 4, stride=2, padding=1),
            *_convolution(32, 32, 3, padding=1),
            *_convolution(32, 32, 3, padding=2, dilation=2),
            nn.Conv2d(32, points, 1),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, frames: Tensor) -> Tensor:
        """Return `[B, P, 4]` for frames `[B, H, W, 3]` uint8: each point's image position, and two
        measures of confidence in it."""
        found = _locate(self._log_heat(frames))
        return torch.cat([2 * CELL * found[..., :2] / _extent(frames) - 1, found[..., 2:]], dim=2)

    def loss(self, frames: Tensor, positions: Tensor) -> Tensor:
        """Return how far the maps are from the true image positions `[B, P, 2]`; NaN if unknown."""
        return self._loss(frames, (positions + 1) / 2 * _extent(frames))

    def crop_loss(self, frames: Tensor, positions: Tensor) -> Tensor:
        """Return the same loss on a small crop of each frame, around one of its points."""
        count, points, _ = positions.shape
        pixels = (positions + 1) / 2 * _extent(frames)
        anchors = pixels[torch.arange(count), torch.randint(points, (count,))]
        anywhere = pixels.nan_to_num().amax(dim=1)
        anchors = anchors.where(anchors.isfinite(), anywhere).clamp(min=0).minimum(_extent(frames))
        corners = (anchors - torch.empty_like(anchors).uniform_(8, CROP - 8)).round()
        return self._loss(crop(frames, corners.long(), CROP, CROP), pixels - corners[:, None])

    def _loss(self, frames: Tensor, pixels: Tensor) -> Tensor:
        log_heat, cells = self._log_heat(frames), pixels.nan_to_num() / CELL
        target = (-_squared_distances(log_heat, cells) / (2 * 0.6**2)).softmax(dim=2)
        cross_entropy = -(target * log_heat.flatten(2)).sum(dim=2)
        miss = (_locate(log_heat)[..., :2] - cells).abs().sum(dim=2)
        in_view = ((pixels > CELL) & (pixels < _extent(frames) - CELL)).all(dim=2)
        losses = (cross_entropy + miss.clamp(max=2)) * in_view
        if self.out_of_view_loss:
            gone = ((pixels < -CELL) | (pixels > _extent(frames) + CELL)).any(dim=2)
            losses = losses - log_heat.mean(dim=(2, 3)) * gone
        return losses.mean()

    def _log_heat(self, frames: Tensor) -> Tensor:
        images = to_float(frames)
        maps = self.layers(random_contrast(images, 0.1) if self.training else images)
        return maps.flatten(2).log_softmax(dim=2).view(maps.shape)


def camera_lessons(
    name: str,
    maps: HeatMaps,
    frames: np.ndarray,
    pixels: np.ndarray,
    *,
    shift: int,
    updates: tuple[int, int],
    batch_size: int,
    learning_rate: float,
) -> Iterator[Lesson]:
    """Yield one camera's lessons: on crops, and then on whole frames that are shifted at random.

    Args:
        frames: `[N, H, W, 3]` uint8. Those in which no point is known are left out.
        pixels: `[N, P, 2]`, the points' image positions; NaN if unknown.
        updates: Gradient steps for each of the two.
    """

    def on_crops(batch: Batch) -> Tensor:
        return maps.crop_loss(batch["frames"], batch["pixels"])

    def on_whole(batch: Batch) -> Tensor:
        shifted, moved = random_shift(batch["frames"], shift)
        return maps.loss(shifted, batch["pixels"] + moved[:, None])

    known = np.isfinite(pixels).any(axis=(1, 2))
    rows = tensors({"frames": frames[known], "pixels": pixels[known]})
    yield Lesson(f"{name} crops", maps, rows, on_crops, updates[0], batch_size, learning_rate)
    yield Lesson(name, maps, rows, on_whole, updates[1], batch_size, learning_rate / 3)


def _locate(log_heat: Tensor) -> Tensor:
    """Return `[B, P, 4]` for maps `[B, P, h, w]`: a position in cells, its heat, and the peak's.

    The position is the mean around the peak only. Over the whole map, a little heat on a look-alike
    would drag it far away.
    """
    heat, centres = log_heat.flatten(2).exp(), _centres(log_heat)
    peak, cell = heat.max(dim=2, keepdim=True)
    near = heat * (_squared_distances(log_heat, centres[cell[..., 0]]) < 7)
    mass = near.sum(dim=2, keepdim=True)
    return torch.cat([near @ centres / mass, mass, peak], dim=2)


def _centres(maps: Tensor) -> Tensor:
    return _cell_centres(*maps.shape[2:], maps.device)


@cache
def _cell_centres(height: int, width: int, device: torch.device) -> Tensor:
    rows, columns = (torch.arange(0.5, size, device=device) for size in (height, width))
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=2).view(-1, 2)


def _squared_distances(maps: Tensor, positions: Tensor) -> Tensor:
    return (_centres(maps) - positions[:, :, None]).square().sum(dim=3)


def _extent(frames: Tensor) -> Tensor:
    return torch.tensor([frames.shape[2], frames.shape[1]], device=frames.device)
