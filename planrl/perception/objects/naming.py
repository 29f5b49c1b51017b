"""Words for objects that nobody has named."""

import colorsys
from collections import Counter
from collections.abc import Sequence

import numpy as np

_HUES = {"red": 15, "brown": 45, "yellow": 70, "green": 170, "blue": 260, "purple": 335}
"""The angle in degrees at which each ends."""


def colour_names(objects: Sequence[np.ndarray]) -> list[str]:
    """Return a name for each object from its colours `[N, 3]`: `red object`, `red object 2`."""
    names, counts = [], Counter[str]()
    for colours in objects:
        hue, saturation, value = colorsys.rgb_to_hsv(*np.median(colours, axis=0) / 255)
        word = next((name for name, end in _HUES.items() if 360 * hue < end), "red")
        if saturation < 0.2 or value < 0.12:
            word = "black" if value < 0.2 else "grey" if value < 0.8 else "white"
        counts[word] += 1
        names.append(f"{word} object" + f" {counts[word]}" * (counts[word] > 1))
    return names
