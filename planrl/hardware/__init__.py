"""The UR3e cell: its description, its simulated twin, its drivers and their emulators."""
