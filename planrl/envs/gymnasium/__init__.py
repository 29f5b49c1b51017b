"""Any Gymnasium environment with Cartesian actions. See `docs/environments.md`."""
