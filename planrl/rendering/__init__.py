"""Drawing MuJoCo scenes without a display."""
