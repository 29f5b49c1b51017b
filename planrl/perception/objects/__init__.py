"""Finding and following objects with depth cameras, from the demonstrations' frames alone."""
