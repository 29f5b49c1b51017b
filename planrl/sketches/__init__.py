"""Sketches: a hand's way drawn on a camera's picture, in place of a demonstration."""
