"""Finding where depth cameras are from the arm's own motion, with no board."""
