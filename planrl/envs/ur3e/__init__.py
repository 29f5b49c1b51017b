"""The paper's real-world tasks, on a UR3e or on its twin."""
