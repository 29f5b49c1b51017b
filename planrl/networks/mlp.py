"""Fully connected networks: one, or an ensemble that runs as a single batched call."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def mlp(*sizes: int) -> nn.Sequential:
    """Return linear layers of the given sizes, inputs first, with ReLU between them."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes[:-1]):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(sizes[-2], sizes[-1]))


class EnsembleLinear(nn.Module):
    """Independent linear layers, `[E, B, inputs]` to `[E, B, outputs]`, with optional LayerNorm."""

    def __init__(self, members: int, inputs: int, outputs: int, *, layer_norm: bool) -> None:
        super().__init__()
        bound = inputs**-0.5  # As in `nn.Linear`.
        self.weight = nn.Parameter(torch.empty(members, inputs, outputs).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(members, 1, outputs).uniform_(-bound, bound))
        self.layer_norm = layer_norm
        if layer_norm:
            self.gain = nn.Parameter(torch.ones(members, 1, outputs))
            self.shift = nn.Parameter(torch.zeros(members, 1, outputs))

    def forward(self, x: Tensor) -> Tensor:
        x = torch.baddbmm(self.bias, x, self.weight)
        if self.layer_norm:
            x = torch.addcmul(self.shift, functional.layer_norm(x, x.shape[-1:]), self.gain)
        return x
