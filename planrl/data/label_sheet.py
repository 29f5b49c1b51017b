"""A picture of labelled frames, for a person to check."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from planrl.data.labels import Frames

COLUMNS = 10
TILE = 128
MAX_EPISODES = 200
POINT_COLOURS = (0, 255, 120), (255, 0, 255)
MODE_COLOURS = (86, 180, 233), (230, 159, 0)


def draw_labels(frames: Frames, camera: str) -> Image.Image:
    """Return a row of one camera's frames for each episode, with its number.

    The object is ringed in green and the goal in magenta. A blue border means navigation, and an
    orange one interaction. Of very many episodes, an even sample is drawn.
    """
    episodes = np.unique(frames.episodes)
    episodes = episodes[:: -(-len(episodes) // MAX_EPISODES)]
    sheet = Image.new("RGB", (COLUMNS * TILE, len(episodes) * TILE))
    font = ImageFont.load_default(16)
    for line, episode in enumerate(episodes):
        rows = np.flatnonzero(frames.episodes == episode)
        for column, row in enumerate(rows[np.linspace(0, len(rows) - 1, COLUMNS).astype(int)]):
            tile = Image.fromarray(frames.observations[camera][row]).resize((TILE, TILE))
            pen = ImageDraw.Draw(tile)
            for pixel, colour in zip(frames.pixels[camera][row], POINT_COLOURS, strict=False):
                if (np.abs(pixel) < 1).all():
                    pen.circle(((pixel + 1) / 2 * TILE).tolist(), 5, outline=colour, width=2)
            border = MODE_COLOURS[int(frames.modes[row])]
            pen.rectangle((0, 0, TILE - 1, TILE - 1), outline=border, width=2)
            if column == 0:
                pen.text((6, TILE - 24), str(episode), "white", font, stroke_width=2, stroke_fill=0)
            sheet.paste(tile, (column * TILE, line * TILE))
    return sheet
